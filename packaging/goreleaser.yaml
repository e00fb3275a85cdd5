# What the packages hold. scripts/package runs this, and fills in the target and the variables.
version: 2
project_name: belfry
dist: target/dist/work

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - builder: rust
    binary: belfry
    targets: ["@HOST@"]
    command: build
    flags: [--release, --locked]
    # glibc and not musl, so that the allocator is the one that is tested, tuned and measured.
    env:
      - '{{ if eq .Os "linux" }}RUSTFLAGS=-C target-feature=+crt-static{{ end }}'
    hooks:
      post: packaging/extras "{{ .Path }}" @HOST@ target/dist/extras

# Laid out as a prefix, to be unpacked into ~/.local or /usr/local.
archives:
  - name_template: "belfry-{{ .Version }}-{{ .Env.PLATFORM }}"
    wrap_in_directory: true
    # Or else it puts the program at the top.
    meta: true
    files:
      # `tar` run by root would keep the builder as the owner.
      - { src: target/dist/extras/belfry, dst: bin/belfry, info: &root { owner: root, group: root } }
      - { src: target/dist/extras/belfry.1, dst: share/man/man1/belfry.1, info: *root }
      - { src: target/dist/extras/belfry.bash, dst: share/bash-completion/completions/belfry, info: *root }
      - { src: target/dist/extras/belfry.zsh, dst: share/zsh/site-functions/_belfry, info: *root }
      - { src: target/dist/extras/belfry.fish, dst: share/fish/vendor_completions.d/belfry.fish, info: *root }
      - { src: target/dist/extras/THIRD-PARTY, dst: share/doc/belfry/THIRD-PARTY, info: *root }
      - { src: LICENSE, dst: share/doc/belfry/LICENSE, info: *root }
      - { src: "*.md", dst: share/doc/belfry, info: *root }
      - { src: docs, dst: share/doc/belfry/docs, info: *root }
      # The manual links to these.
      - { src: "tmux/*.conf", dst: share/doc/belfry/tmux, info: *root }
      - { src: src/agents/profiles, dst: share/doc/belfry/src/agents/profiles, info: *root }
      - { src: src/agents/plugins, dst: share/doc/belfry/src/agents/plugins, info: *root }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The belfry authors
    section: utils
    priority: optional
    description: |-
      tmux plugin that shows which AI agent needs you
      belfry shows which agents are working, waiting, done, silent or stuck,
      takes you to whoever needs you, and carries mail between agents.
    dependencies: ["tmux (>= 3.2a)"]
    suggests: [git, openssh-client]
    umask: 0o022
    deb:
      lintian_overrides:
        # It takes a static, position-independent program for a library.
        - shared-library-lacks-prerequisites
        # The changes are in NEWS.gz, since Debian's form needs an e-mail address.
        - no-changelog
    contents:
      - { src: target/dist/extras/belfry.1.gz, dst: /usr/share/man/man1/belfry.1.gz }
      - { src: target/dist/extras/belfry.bash, dst: /usr/share/bash-completion/completions/belfry }
      - { src: target/dist/extras/belfry.zsh, dst: /usr/share/zsh/vendor-completions/_belfry }
      - { src: target/dist/extras/belfry.fish, dst: /usr/share/fish/vendor_completions.d/belfry.fish }
      - { src: target/dist/extras/THIRD-PARTY, dst: /usr/share/doc/belfry/THIRD-PARTY }
      - { src: target/dist/extras/NEWS.gz, dst: /usr/share/doc/belfry/NEWS.gz }
      - { src: LICENSE, dst: /usr/share/doc/belfry/copyright }
      - { src: "./*.md", dst: /usr/share/doc/belfry/ }
      - { src: docs, dst: /usr/share/doc/belfry/docs, type: tree }
      - { src: "tmux/*.conf", dst: /usr/share/doc/belfry/tmux/ }
      - { src: src/agents/profiles, dst: /usr/share/doc/belfry/src/agents/profiles, type: tree }
      - { src: src/agents/plugins, dst: /usr/share/doc/belfry/src/agents/plugins, type: tree }

checksum:
  name_template: "belfry-{{ .Version }}-{{ .Env.PLATFORM }}.sha256"
