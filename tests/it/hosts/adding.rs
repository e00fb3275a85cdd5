//! `host add`, `host remove`, `hosts` and `doctor`.

use super::*;

const SETTINGS: &str = "home/.config/belfry/config.toml";

#[test]
fn a_host_is_added_with_the_comments_kept_and_removing_it_undoes_that() {
    let (far, near) = (TestFleet::new(), TestFleet::new());
    let before =
        "# mine\r\nhost_name = 'laptop' # short\r\n\r\n[mail]\r\nhop_limit = 9\r\n# the end\r\n";
    near.settings(before);
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let _builder = there.agent("builder");
    let sshd = far.sshd();
    sshd.admit(&near, "box");

    assert_eq!(near.belfry("host add GPU box").ok().line(), "added gpu, with 1 agent");
    assert_eq!(near.read(SETTINGS), format!("{before}\r\n[hosts.gpu]\r\nssh = \"box\"\r\n"));
    assert!(has(&host(&near, "gpu"), &json!({"state": "connected", "agents": 1, "error": null})));
    assert!(has(&host(&far, "laptop"), &json!({"state": "connected", "dials_this_host": true})));
    assert!(near.belfry("hosts").ok().stdout.contains("gpu   connected  1"));
    assert!(near.belfry("doctor").run().stdout.contains("host gpu\n  ok       link"));

    near.belfry("send builder@gpu 'never read'").ok();
    far.await_mail("builder", 1);
    let ssh = near.ssh().unwrap();
    assert_eq!(near.belfry("host remove gpu").ok().line(), "removed gpu");
    assert_eq!(near.read(SETTINGS), before);
    ssh.await_exit();
    assert_eq!(
        (near.agents(), host(&near, "gpu"), host(&far, "laptop")),
        (vec![], Value::Null, Value::Null)
    );
    let told = near.await_mail("ADMIN", 1)[0]["body"].to_string();
    assert!(told.contains("may still be read there: never read"), "{told}");
    assert!(near.belfry("host remove gpu").exits(1).stderr.contains("no host is named gpu"));
}

#[test]
fn each_fault_of_a_link_is_named_and_nothing_is_written() {
    let (far, near) = (TestFleet::new(), laptop());
    let sshd = far.sshd();
    sshd.admit(&near, "gpu");
    let fails = |arguments: &str, parts: &[&str]| {
        let said = near.belfry("host add gpu").words(arguments).exits(1).stderr;
        assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    };

    fails("--path /nowhere/belfry", &["no belfry there", "/nowhere/belfry", "--path"]);
    fails("-- env PATH=/nowhere", &["no belfry there"]);
    fails("-- /nowhere/docker exec", &["cannot run /nowhere/docker"]);
    fails("-- sh -c 'echo No such container: dev >&2; exit 1'", &["No such container: dev"]);
    fails(&format!("-- {}", near.way_in().display()), &["leads back to this machine"]);
    far.program("home/old", "echo \"error: unrecognized subcommand 'host'\" >&2; exit 2");
    fails("--path '~/old'", &["versions are apart", "upgrade belfry there"]);
    far.program("home/a b/new", r#"echo '{"belfry":"9.0.0","link":7}'; cat >/dev/null"#);
    fails("--path '~/a b/new'", &["versions are apart", "9.0.0", "link 7", "upgrade belfry here"]);

    let key = far.read("ssh/user.pub");
    far.write("ssh/user.pub", far.read("ssh/host.pub"));
    fails("", &["key refused", "Permission denied"]);
    let known = near.read("ssh/gpu.known");
    near.write("ssh/gpu.known", format!("{} {key}", known.split(' ').next().unwrap()));
    fails("", &["host key has changed"]);
    near.write("ssh/gpu.known", "");
    fails("", &["unknown host key", "Host key verification failed", "`ssh gpu`"]);
    assert_eq!(near.read("ssh/gpu.known"), "");
    sshd.stop();
    fails("", &["no route", "Connection refused"]);

    assert_eq!(near.read(SETTINGS), "host_name = 'laptop'\n");
    assert!(near.belfry("host add me@gpu").exits(2).stderr.contains("not a host name"));
}

#[test]
fn a_far_host_needs_no_tmux_yet_and_its_shell_may_print_banners() {
    let (far, near) = (TestFleet::new(), laptop());
    let shell = far.program("noisy", r#"echo Welcome; echo '{"no": "greeting"}'; echo oops >&2; printf 'no line end'; exec /bin/sh "$@""#);
    let sshd = far.sshd_with_shell(&shell);
    sshd.admit(&near, "gpu");
    let _here = near.server().with_belfry();

    let added = near.belfry("host add gpu").ok();
    assert_eq!(added.line(), "added gpu, with 0 agents", "{added:?}");
    let monitor = far.monitor().unwrap();
    far.belfry("report working --agent cron").ok();
    near.await_agent("cron@gpu", json!({"state": "working"}));

    near.belfry("host remove gpu").ok();
    monitor.await_exit();
}

#[test]
fn doctor_names_the_cause_and_the_fix_of_a_link_that_is_down() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    add_by_ssh(&near, "gpu", &far).stop();
    eventually_shows(|| host(&near, "gpu")["error"].to_string(), "no route");

    let checks = near.belfry("doctor --json").exits(1).json()["checks"].take();
    let of_link = Vec::from_iter(
        checks.as_array().unwrap().iter().filter(|check| check.to_string().contains("no route")),
    );
    assert_eq!(of_link.len(), 1, "{checks}");
    assert!(has(
        of_link[0],
        &json!({"area": "host gpu", "status": "fail", "fix": "check that `ssh gpu` works"})
    ));
    assert!(near.belfry("host remove gpu").ok().stderr.contains("`belfry host remove laptop`"));
    far.belfry("host remove laptop").ok();
    assert_eq!(host(&far, "laptop"), Value::Null);
}

#[test]
fn a_link_is_dialled_from_one_side_and_by_one_machine_of_a_name() {
    let (far, near, twin) = (TestFleet::new(), laptop(), laptop());
    far.settings("host_name = 'gpu'\n");
    let _here = near.server().with_belfry();
    add_by_command(&near, "gpu", &far);

    let said = twin.belfry("host add gpu --").arg(far.way_in()).exits(1).stderr;
    assert!(said.contains("another machine named laptop") && said.contains("host_name"), "{said}");
    let said = far.belfry("host add laptop --").arg(near.way_in()).exits(1).stderr;
    assert!(said.contains("from one side only"), "{said}");
}

#[test]
fn one_machine_is_linked_under_one_name() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    add_by_command(&near, "gpu", &far);

    let said = near.belfry("host add box --").arg(far.way_in()).exits(1).stderr;
    assert!(said.contains("it is linked already, as gpu"), "{said}");

    let settings = near.read(SETTINGS);
    let table = &settings[settings.find("[hosts.gpu]").unwrap()..];
    near.settings(&format!("{settings}{}", table.replace("hosts.gpu", "hosts.box")));
    eventually_shows(|| host(&near, "box")["error"].to_string(), "linked already, as gpu");
    assert_eq!(host(&near, "gpu")["state"], "connected");

    near.settings(&settings.replace("hosts.gpu", "hosts.box"));
    await_link(&near, "box", "connected");
}

#[test]
fn a_table_that_is_wrong_is_named_and_an_agent_cannot_add_a_host() {
    let near = laptop();
    let server = near.server().with_belfry();
    server.mock("claude", "builder").belfry("host add out -- true").exits(3);
    for (table, cause) in [
        ("[hosts.a]\n", "either `ssh`"),
        ("[hosts.'a b']\nssh='a'", "not a host name"),
        ("[hosts.a]\nshh='a'", "shh"),
    ] {
        near.settings(table);
        near.await_warning(cause);
    }
}

#[test]
fn with_no_host_there_is_no_process_and_no_file() {
    let fleet = TestFleet::new();
    fleet.program("bin/ssh", &format!(": >{}", quote(fleet.path("dialled"))));
    let server = fleet.server().with_belfry();
    server.agent("builder").belfry("send ADMIN hello").ok();

    assert_eq!(fleet.belfry("hosts --json").ok().json()["hosts"], json!([]));
    assert_eq!(fleet.agent("builder").get("host"), Some(&Value::Null));
    assert!(!fleet.path("dialled").exists() && !fleet.state().join("hosts").exists());
}

#[test]
fn a_far_host_forgets_the_name_that_the_near_one_had_before() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    far.belfry("register builder").ok();
    add_by_command(&near, "gpu", &far);
    near.belfry("send builder@gpu once").ok();
    far.await_mail("builder", 1);

    near.settings(&near.read(SETTINGS).replace("'laptop'", "'desk'"));
    await_link(&far, "desk", "connected");
    eventually_eq(|| host(&far, "laptop"), Value::Null);
    assert_eq!(far.belfry("inbox builder --json").ok().messages().len(), 1);
    await_state(&near, "once", "delivered");
}
