package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"bcode/messages"
)

func TestServicesStartAndStopInOrder(t *testing.T) {
	t.Parallel()
	u := newUser(t, `
services:
  a-web: {command: [part, web], depends_on: [m-api], ready: {log: up}}
  m-api: {command: [part, api], depends_on: [Z-db], ready: [sh, -c, 'grep "api up" "$RIG/order"']}
  z-db:  {command: [part, db], ready: {log: up}}
`)
	u.script("part", `trap 'sleep 0.1; echo "$1 down" >> "$RIG/order"; exit' TERM
echo "$1 begins" >> "$RIG/order"; sleep 0.2; echo "$1 up" >> "$RIG/order"; echo up
while true; do sleep 0.05; done`)
	u.ok("service", "start", "a-web")
	u.ok("down")
	assert.Equal(t, "db begins,db up,api begins,api up,web begins,web up,web down,api down,db down,", strings.ReplaceAll(u.read("order"), "\n", ","))
}

func TestReadinessOverTheNetwork(t *testing.T) {
	t.Parallel()
	var healthy atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !healthy.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	u := newUser(t, fmt.Sprintf(`
services:
  port: {command: [sleep, 1000], ready: "%s"}
  page: {command: [sleep, 1000], ready: {http: "%s", timeout: 1s}, max_restarts: 1}
  user: {command: [sleep, 1000], depends_on: [page]}
`, server.Listener.Addr(), server.URL))
	u.exits(3, "up")
	assert.Equal(t, messages.Running, u.status("services/port").State)
	assert.Contains(t, u.status("services/page").Error, "503")
	assert.Contains(t, u.awaitState("services/user", messages.Waiting).Error, "depends on services/page")

	healthy.Store(true)
	u.ok("up")
	assert.Equal(t, messages.Running, u.status("services/user").State)
}

func TestUpAppliesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const config = `
services:
  same: {command: [sleep, 1000]}
  changed: {command: [sh, -c, 'echo "$PWD $Mode $0"; exec sleep 1000', 010], dir: sub, env: {Mode: %s}}
`
	u := newUser(t, fmt.Sprintf(config, "1.50")+"  removed: {command: [sleep, 1000]}\n")
	assert.Contains(t, u.exits(3, "up").Stdout, "sub does not exist")
	u.write("repo/sub/file", "")
	u.ok("up")
	same, removed := u.status("services/same"), u.status("services/removed")
	assert.Positive(t, same.MemoryBytes)

	u.configure(fmt.Sprintf(config, "two"))
	u.ok("up")
	assert.Equal(t, same.PID, u.status("services/same").PID)
	assert.False(t, alive(removed.PID))
	assert.Empty(t, u.status("services/removed").Name)
	want := fmt.Sprintf("%[1]s/sub 1.50 010\n%[1]s/sub two 010\n", u.Repo)
	u.eventually("both starts in the log", func() bool { return strings.HasSuffix(u.ok("logs", "changed"), want) })
	assert.Contains(t, u.exits(1, "service", "start", "nope").Stderr, "the services are changed, same")
}

func TestPsCountsAServicesDescendants(t *testing.T) {
	t.Parallel()
	needLinux(t)
	u := newUser(t, "services:\n  busy: {command: [sh, -c, '(while true; do true; done) & wait']}\n")
	u.ok("up")
	u.eventually("its CPU to show", func() bool { return u.status("services/busy").CPUPercent > 5 })
}

func TestOpsNextRecoversAPausedService(t *testing.T) {
	t.Parallel()
	u := newUser(t, "services: {web: {command: [web]}}")
	u.exits(3, "up")
	assert.Contains(t, u.ok("ops-next"), "services/web is paused")
	u.script("web", "exec sleep 1000")
	u.ok("ops-next", "--apply")
	assert.Equal(t, messages.Running, u.status("services/web").State)
}
