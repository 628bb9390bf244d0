package soak

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bcode/bench/gguf"
	"bcode/bench/model"
	"bcode/bench/rig"
	"bcode/store/paths"
)

const (
	// Only faults are sent to hanger, which has a short timeout.
	hanger      = "hanger"
	hangTimeout = 2 * time.Second
	// A script named claude speaks that CLI's protocol, in which provider errors have a class.
	standInCLI = "claude"
	modelSays  = "Still here."
)

var (
	plainAgents = []string{"a", "b", "c"}
	services    = strings.Fields("s1 s2 s3 s4 s5 s6")
)

// obey runs, once, the shell code that was left for this request.
const obey = `order="$RIG/orders/$BCODE_REQUEST_ID"
if [ -e "$order" ]; then read -r code <"$order"; rm "$order"; eval "$code"; fi
`

var scripts = map[string]string{
	"stand-in": obey + `echo "$BCODE_REQUEST_ID by run $$"`,
	standInCLI: `[ "$1" = -p ] || { echo stand-in; exit; }
` + obey + `echo '{"type": "result", "result": "'"$BCODE_REQUEST_ID by run $$"'"}'`,
	"fixer": `(setsid sleep 86400 >/dev/null 2>&1 &); sleep 0.3; echo mended >state; echo 'grep -q mended state' >mended_test.sh; echo done`,
	"service": `trap 'yes "a line of a flood of output, from $$" | head -c 10000000; touch "$RIG/orders/flooded"' USR1
setsid sleep 86400 &
echo ready
while :; do wait; done`,
}

var project = rig.Files{
	".bcode/verification.yaml": "stages: [{name: test, run: [sh, -c, 'for t in *_test.sh; do sh -e $t || exit; done']}]",
	"state":                    "broken\n", "state_test.sh": "test -s state\n",
}

// keepFor is short, so that the store is pruned as fast as it fills for most of a run.
func (o Options) keepFor() time.Duration {
	return min(max(o.Duration/12, 30*time.Second), 5*time.Minute)
}

func (o Options) config(inference string) string {
	text := fmt.Sprintf(`supervision: {cool_off: 1s, first_delay: 5ms, max_delay: 100ms, rate_limit_delay: 100ms, max_rate_limit_delay: 1s, stop_timeout: 200ms}
retention: {keep_for: %s, keep_messages: 0, every: 5s}
inference: %s
agents:
  fixer: {command: [fixer]}
  %s: {command: [stand-in], timeout: %s}
`, o.keepFor(), inference, hanger, hangTimeout)
	for _, agent := range plainAgents {
		text += fmt.Sprintf("  %s: {command: [stand-in]}\n", agent)
	}
	text += "services:\n"
	for _, service := range services {
		text += fmt.Sprintf("  %s: {command: [service], ready: {log: ready}}\n", service)
	}
	return text
}

// stage makes the scratch user and brings the tree up.
func stage(o Options) (*rig.Rig, error) {
	self, selfErr := os.Executable()
	r, err := rig.New(self, o.Root)
	if err := cmp.Or(selfErr, err); err != nil {
		return nil, err
	}
	r.Env = []string{"GORACE=" + os.Getenv("GORACE")} // for a build with the race detector
	for name, script := range scripts {
		err = cmp.Or(err, r.Write("bin/"+name, "#!/bin/sh\n"+script+"\n"))
	}
	_, commitErr := r.Commit(r.Repo, project)
	err = cmp.Or(err, commitErr, r.Lend("bwrap", "yes"), os.Mkdir(filepath.Join(r.Root, "orders"), 0o700), r.Write(paths.Under(r.Home).SoakMark(), ""))
	if o.LlamaServer == "" {
		scripted := &model.Server{}
		scripted.Play(model.Script{Text: modelSays})
		err = cmp.Or(err, r.Configure(o.config(fmt.Sprintf("{mode: external, external_url: %q}", httptest.NewServer(scripted).URL))))
	} else {
		file := filepath.Join(r.Root, "parrot.gguf")
		err = cmp.Or(err, r.Configure(o.config(fmt.Sprintf("{server: %q, context: 4096, args: [--threads, '1']}", o.LlamaServer))),
			gguf.Parrot(file, strings.Fields(modelSays), 8), r.Run("model", "add", "parrot", file).Err(), r.Run("model", "use", "parrot").Err())
	}
	return r, cmp.Or(err, r.Run("up").Err())
}
