# Draws the output of `tmux capture-pane -e -N` as an SVG terminal. Run it with LC_ALL=C, and give
# it `columns`. Every character is taken to be one column wide.

BEGIN {
    WIDTH = 8; HEIGHT = 17; MARGIN = 12
    PAPER = "#16181d"; INK = "#d8dce4"
    split("#16181d #f07178 #7ec16e #f0c55b #61a5f5 #d38aea #56c2cc #d8dce4 " \
          "#6b7280 #ff8b92 #9bdc8b #ffd97a #8cc2ff #e6a8f7 #7fdbe3 #ffffff", PALETTE, " ")
    # Fonts leave gaps between these, so they are drawn as shapes. Blocks are in eighths, and
    # lines are the arms that leave the middle of the cell.
    table("▁ 1 ▂ 2 ▄ 4 ▆ 6 █ 8", BLOCK)
    table("─ lr │ ud ┌ rd ┐ ld └ ru ┘ lu ╭ rd ╮ ld ╰ ru ╯ lu ├ udr ┤ udl ┬ lrd ┴ lru ┼ lrud", ARMS)
    table("q ─ x │ l ┌ k ┐ m └ j ┘ t ├ u ┤ w ┬ v ┴ n ┼", ALTERNATE)
    table("& &amp; < &lt; > &gt;", ENTITY)
}

function table(pairs, into,    words, count, i) {
    count = split(pairs, words, " ")
    for (i = 1; i < count; i += 2) into[words[i]] = words[i + 1]
}

function level(step) {
    return step ? 55 + 40 * step : 0
}

function rgb(r, g, b) {
    return sprintf("#%02x%02x%02x", r, g, b)
}

function indexed(n) {
    if (n < 16) return PALETTE[n + 1]
    if (n > 231) return rgb(10 * n - 2312, 10 * n - 2312, 10 * n - 2312)
    n -= 16
    return rgb(level(int(n / 36)), level(int(n / 6) % 6), level(n % 6))
}

function restyle(parameters,    codes, count, i, code, colour) {
    count = split(parameters == "" ? "0" : parameters, codes, ";")
    for (i = 1; i <= count; i++) {
        code = codes[i] + 0
        if (code == 0) { fg = bg = ""; bold = dim = reverse = 0 }
        else if (code == 1) bold = 1
        else if (code == 2) dim = 1
        else if (code == 7) reverse = 1
        else if (code == 39) fg = ""
        else if (code == 49) bg = ""
        else if (code == 38 || code == 48) {
            colour = codes[i + 1] == 5 ? indexed(codes[i + 2] + 0) : rgb(codes[i + 2], codes[i + 3], codes[i + 4])
            i += codes[i + 1] == 5 ? 2 : 4
            if (code == 38) fg = colour; else bg = colour
        }
        else if (code >= 30 && code <= 37) fg = indexed(code - 30)
        else if (code >= 40 && code <= 47) bg = indexed(code - 40)
        else if (code >= 90 && code <= 97) fg = indexed(code - 82)
        else if (code >= 100 && code <= 107) bg = indexed(code - 92)
    }
}

# Shapes of one look are gathered into one path.
function shape(layer, look, path) {
    if (!((layer, look) in paths)) looks[layer, ++count_of[layer]] = look
    paths[layer, look] = paths[layer, look] path
}

function box(x, y, w, h) {
    return "M" x " " y "h" w "v" h "h-" w "z"
}

function end_run() {
    if (run != "") text = text "<text x=\"" run_start "\" y=\"" (y + 13) "\" " run_look ">" run "</text>\n"
    run = ""
}

function put(c,    ink, paper, look, arms) {
    ink = fg ? fg : INK; paper = bg
    if (reverse) { paper = ink; ink = bg ? bg : PAPER }
    if (paper) shape(1, "fill=\"" paper "\"", box(x, y, WIDTH, HEIGHT))
    look = "fill=\"" ink "\"" (dim ? " opacity=\".55\"" : "")
    if (c in BLOCK) shape(2, look, box(x, y + HEIGHT - 2 * BLOCK[c], WIDTH, 2 * BLOCK[c]))
    else if (c == "▌") shape(2, look, box(x, y, 3, HEIGHT))
    else if (c == "━") shape(2, look, box(x, y + 7, WIDTH, 3))
    else if (c == "┃") shape(2, look, box(x + 3, y, 3, HEIGHT))
    else if (c in ARMS) {
        arms = ARMS[c]
        shape(2, look, (arms ~ /l/ ? box(x, y + 8, 5, 1) : "") (arms ~ /r/ ? box(x + 4, y + 8, 4, 1) : "") \
                       (arms ~ /u/ ? box(x + 4, y, 1, 9) : "") (arms ~ /d/ ? box(x + 4, y + 8, 1, 9) : ""))
    } else if (c != " ") {
        look = look (bold ? " font-weight=\"bold\"" : "")
        if (look != run_look || x != run_end) end_run()
        if (run == "") run_start = x
        run_look = look; run_end = length(c) == 1 ? x + WIDTH : -1
        run = run (c in ENTITY ? ENTITY[c] : c)
    }
    x += WIDTH
}

{
    x = MARGIN; y = MARGIN + (NR - 1) * HEIGHT
    for (rest = $0; rest != ""; rest = substr(rest, RLENGTH + 1)) {
        if (match(rest, /^\033\[[0-9;:]*m/)) restyle(substr(rest, 3, RLENGTH - 3))
        else if (match(rest, /^[\016\017]/)) alternate = rest ~ /^\016/
        else if (match(rest, /^.[\200-\277]*/)) {
            c = substr(rest, 1, RLENGTH)
            put(alternate && c in ALTERNATE ? ALTERNATE[c] : c)
        }
    }
    end_run()
}

END {
    w = 2 * MARGIN + columns * WIDTH; h = 2 * MARGIN + NR * HEIGHT
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\"", w, h, w, h
    print " font-family=\"'DejaVu Sans Mono', Menlo, 'Liberation Mono', 'Courier New', monospace\" font-size=\"13.3\">"
    printf "<rect width=\"%d\" height=\"%d\" rx=\"8\" fill=\"%s\"/>\n", w, h, PAPER
    for (layer = 1; layer <= 2; layer++)
        for (i = 1; i <= count_of[layer]; i++)
            print "<path shape-rendering=\"crispEdges\" " looks[layer, i] " d=\"" paths[layer, looks[layer, i]] "\"/>"
    printf "%s</svg>\n", text
}
