# Completion of agentwrap for fish. The build writes the option table into it.

# LIST [TAG]: the names that --list=LIST prints, or only those with TAG in the second column.
function __agentwrap_names --argument-names list tag
    set -l program (string replace -r '^~/' -- $HOME/ (commandline -opc)[1])
    command -q -- $program; or set program agentwrap
    command -q -- $program; or return
    command $program --list=$list 2>/dev/null | while read -l name column rest
        if test -z "$tag" -o "$column" = "$tag"
            printf '%s\n' $name
        end
    end
end

function __agentwrap_value --argument-names kind
    set -l word (commandline -ct | string replace -r -- '^--[^=]*=' '')
    switch $kind
        case path paths
            # What fish offers for a command that it does not know: files.
            complete --do-complete "__agentwrap_unknown $word"
        case directory
            __fish_complete_directories "$word"
        case choice
            printf '%s\n' $argv[2..-1]
        case variable
            set --names --export
        case host
            __fish_print_hostnames
        case profile
            __agentwrap_names profiles
        case agent
            __agentwrap_names profiles agent
        case docs
            __agentwrap_names docs
    end
end

# Prints the actions that the words before the cursor allow, then the sources of the words to come.
function __agentwrap_read
    set -l fitting 4294967295
    set -l rest directory
    set -l due
    for word in (commandline -opc)[2..-1]
        if set -q due[1]
            set -e due[1]
        else if string match -qr -- '^--.' $word
            set -l parts (string split -m 1 -- = $word)
            set -l row __agentwrap_row_(string escape --style=var -- $parts[1])
            set -q $row; or continue
            set row $$row
            set fitting (math "bitand($fitting, $row[1])")
            test -n "$row[2]"; and set rest $row[2]
            set due $row[3..-1]
            set -q parts[2] due[1]; and set -e due[1]
        end
    end
    printf '%s\n' $fitting $due $rest
end

function __agentwrap_fits --argument-names actions
    test (math "bitand($actions, "(__agentwrap_read)[1]")") != 0
end

# What fish does not take for a flag or its value: the command and its arguments, a second value, or a project.
function __agentwrap_other
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l due (__agentwrap_read)[2..-1]
    if set -l dashes (contains --index -- -- $words)
        set -e words[1..$dashes]
        set words (string escape -- $words) "$word"
        complete --do-complete "$words"
    else if set -q due[2]; or not string match -q -- '-*' "$word"
        __agentwrap_value (string split ' ' -- $due[1])
    end
end

# FLAG ACTIONS NEEDED HELP REST [SOURCE...]: ACTIONS has a bit for each action that takes the flag, NEEDED counts the
# values that must follow it, and REST, unless it is empty, is the source of what takes the place of projects.
function __agentwrap_option --argument-names flag actions needed help rest source
    set -l row $actions $rest
    set -l value
    test -n "$source"; and set value --arguments "(__agentwrap_value $source)"
    if test $needed != 0
        set -a row $argv[6..-1]
        set -a value --require-parameter
    end
    set -g __agentwrap_row_(string escape --style=var -- --$flag) $row
    complete -c agentwrap --long-option $flag --description $help --condition "__agentwrap_fits $actions" --no-files $value
end

complete -c agentwrap --no-files --arguments '(__agentwrap_other)'
# The option table goes here.
functions --erase __agentwrap_option
