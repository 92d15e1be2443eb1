/**
 * The three shell programs of a relay. They meet in a folder that only their user can enter, through named pipes.
 *
 * Opening a pipe waits for its other end, which may never come. So each is first opened for both reading and writing
 * (`<>`), which returns at once. Nothing is ever written to the pipes `alive` and `life`: reading one ends when the
 * process that holds it has died, by whatever signal.
 */

/** The line by which a bridge says that its client's stdin has ended. A host may not pass on the end of one stream. */
export const END_OF_INPUT = "turnwise: end of input";

/** What a client does when it can't be served. Code 2 is the one on which an agent's hook blocks the call. */
export const CLIENT_FAILURE = "echo turnwise: the app is not reachable >&2; exit 2";

const PATH = "PATH=/usr/bin:/bin:$PATH";

/**
 * One for the relay, with the client's script as `$1`. It prints its folder, and then the name of each client that
 * comes. It turns away each client whose name it reads on stdin, and removes the folder when stdin ends.
 */
export const LISTENER = `${PATH}
umask 077
trap exit HUP INT PIPE TERM
folder=$(mktemp -d "\${TMPDIR:-/tmp}/turnwise-XXXXXXXXXX") && cd "$folder" || exit
folder=$PWD
trap 'trap "" HUP INT PIPE TERM; rm -f connect; exec 5>&-; rm -rf "$folder" || rm -rf "$folder"' EXIT
mkfifo accept alive && printf %s "$1" >connect || exit
exec 3<>accept 4<accept 5<>alive
printf '%s\\n' "$folder"
cat -u <&4 3>&- 5>&- &
while read -r name; do
  test -p "$name/down" && echo no 1<>"$name/down"
  rm -rf "./$name"
done`;

/** What the agent runs, in the folder. It fails unless a bridge comes, and sends it at least one line. */
export const CLIENT = `${PATH}
fail() { ${CLIENT_FAILURE}; }
test -p alive && name=$(mktemp -d XXXXXXXXXX) && mkfifo "$name/up" "$name/down" "$name/life" || fail
exec 9<>alive 8<alive 9>&-
exec 5<>"$name/down" 6<"$name/down"
# While no bridge has come, the listener's death must end the wait.
(read -r _ <&8; echo no >&5) >/dev/null 2>&1 6<&- &
watcher=$!
exec 9<>"$name/up" 4>"$name/up" 7<>"$name/life" 8<"$name/life"
echo "$name" 1<>accept
read -r answer <&6
test "$answer" = ok || { kill "$watcher" 2>/dev/null; fail; }
kill "$watcher" 2>/dev/null
exec 5>&- 9>&- 3<&0
# The copier outlasts its cat, so that its id can't pass to another process before the kill.
(
  trap 'kill $!; exit' TERM
  cat -u <&3 >&4 &
  exec 4>&-
  wait
  trap - TERM
  read -r _ <&8
) >/dev/null 2>&1 6<&- 7>&- &
copier=$!
exec 4>&-
trap 'kill "$copier" 2>/dev/null' EXIT
trap 'exit 2' HUP INT PIPE TERM
IFS= read -r line <&6 || fail
printf '%s\\n' "$line"
# In the background, since a shell runs no trap while it waits for a command in the foreground.
cat -u <&6 7>&- &
wait $!
exit
`;

/** One for each client, with that client's folder as `$1`. Its stdio is the client's, and it exits with the client. */
export const BRIDGE = `${PATH}
cd "$1" || exit
exec 9<>up 3<up 9<>life 5<life 9<>down 4>down
echo ok >&4
exec 9>&- 6<&0
rm -rf "$1"
{ cat -u <&3; printf '\\n%s\\n' '${END_OF_INPUT}'; } 4>&- 2>/dev/null &
cat -u <&6 >&4 2>/dev/null &
exec 4>&-
read -r _ <&5
exit 0`;
