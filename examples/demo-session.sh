#!/bin/sh
# A team, a crash and its recovery, in a scratch folder that is removed at the end.
# "writer" and "reviewer" are stand-ins: shell scripts with fixed answers. No model is called.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
program=${BCODE:-$here/../bin/bcode}
[ -x "$program" ] || program=$(command -v bcode) || {
	echo "There is no bcode on PATH: install it, or run \`make build\`." >&2
	exit 1
}
case $program in /*) ;; *) program=$PWD/$program ;; esac

scratch=$(mktemp -d)
export BCODE_HOME="$scratch/bcode" DEMO="$scratch"
trap '"$program" down >/dev/null; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM HUP

say() { printf '\n# %s\n' "$*"; }
bcode() {
	printf '$ bcode'
	for word; do
		case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
	done
	echo
	"$program" "$@" 2>&1
}

# await waits up to 30 seconds for a stand-in to write a file.
await() {
	tries=0
	until [ -s "$1" ]; do
		[ $((tries += 1)) -le 300 ] || { echo "The stand-in did not start." >&2 && exit 1; }
		sleep 0.1
	done
}

mkdir "$BCODE_HOME" "$scratch/repo"
cat >"$BCODE_HOME/config.yaml" <<'YAML'
agents:
  writer:
    command: [sh, -c, 'echo "writer (a stand-in): greet.sh prints a greeting."']
  reviewer:
    command:
      - sh
      - -c
      - |
        # Its first two runs hang, so that there is something to kill. $PPID is the daemon.
        for run in first second; do
          [ -e "$DEMO/$run" ] || { echo $$ $PPID >"$DEMO/$run"; exec sleep 60; }
        done
        echo "reviewer (a stand-in): greet.sh looks right."
YAML
cd "$scratch/repo"
echo 'echo hello' >greet.sh
git init -q
git add greet.sh
git -c user.name=demo -c user.email=demo@example.com -c commit.gpgsign=false commit -qm "Greet"

say "A team of two stand-in agents comes up. They are shell scripts, and no model is called."
bcode up --agents writer reviewer

say "Ask one, and wait for the reply."
bcode request --to-agent writer --summary "What does greet.sh do?" --wait

say "A claim keeps the two off each other's files."
bcode claim --agent writer --scope greeting --summary "Reword the greeting" --files greet.sh
bcode claim --agent reviewer --scope style --summary "Tidy up" --files greet.sh || true

say "The writer asks the reviewer, which is killed while it works."
"$program" request --from-agent writer --to-agent reviewer --summary "Review greet.sh" --wait >"$scratch/reply" &
waiting=$!
await "$scratch/first"
read -r agent daemon <"$scratch/first"
echo "\$ kill -9 $agent" && kill -9 "$agent"

say "bcode runs the request again. Now the daemon itself is killed."
await "$scratch/second"
echo "\$ kill -9 $daemon" && kill -9 "$daemon"

say "The keeper starts another, and the writer, who has been waiting all along, gets one reply."
wait "$waiting"
cat "$scratch/reply"
bcode requests
bcode events --agents daemon reviewer
bcode down
