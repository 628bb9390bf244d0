package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"bcode/bench/rig"
	"bcode/messages"
)

// services is a workspace of the repositories api, orders and shop, each with a tag named base.
type services struct{ user }

var serviceNames = []string{"api", "orders", "shop"}

func threeServices(u user) services {
	archive, err := txtar.ParseFile("testdata/three-services.txtar")
	require.NoError(u.t, err)
	for _, file := range archive.Files {
		require.NoError(u.t, u.Edit(u.Root, rig.Files{file.Name: string(file.Data)}))
	}
	u.ok("workspace", "create", "services")
	for _, name := range serviceNames {
		dir := filepath.Join(u.Root, name)
		require.NoError(u.t, u.MakeRepo(dir))
		u.git(dir, "tag", "base")
		u.ok("workspace", "add", dir, "-w", "services")
	}
	u.Repo = filepath.Join(u.Root, "shop")
	return services{u}
}

// replace takes a file's path, which starts with its repository.
func (s services) replace(file, old, with string) {
	s.t.Helper()
	require.Contains(s.t, s.read(file), old)
	require.NoError(s.t, s.Edit(s.Root, rig.Files{file: strings.Replace(s.read(file), old, with, 1)}))
}

// judge commits the edits, checks them, and takes them back. It returns the links by kind and dependent.
func (s services) judge(want messages.CompatResult, flags ...string) map[string]messages.CheckedLink {
	s.t.Helper()
	for _, name := range serviceNames {
		dir := filepath.Join(s.Root, name)
		if s.git(dir, "status", "--porcelain") != "" {
			_, err := s.Commit(dir, nil)
			require.NoError(s.t, err)
		}
		defer s.git(dir, "reset", "--hard", "base")
	}
	before := fingerprint(filepath.Join(s.Root, "api"))
	result := s.Run(append([]string{"intel", "compat", "--base", "base", "--json"}, flags...)...)
	assert.Equal(s.t, before, fingerprint(filepath.Join(s.Root, "api")))
	var report messages.Compatibility
	require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &report), result.String())
	require.Equal(s.t, want, report.Result, result.Stdout)
	assert.Equal(s.t, map[messages.CompatResult]int{messages.Broken: 1, messages.Untested: 3}[want], result.Status)
	assert.NotContains(s.t, result.Stdout, "null")
	links := map[string]messages.CheckedLink{}
	for _, link := range report.Links {
		links[fmt.Sprint(link.Kind, " ", link.Dependent.Repo)] = link
	}
	return links
}

func (s services) links(flags ...string) (all []string) {
	for _, link := range decode[[]messages.Link](s.user, append([]string{"intel", "links"}, flags...)...) {
		all = append(all, fmt.Sprintf("%s %s: %s -> %s", link.Kind, link.Contract, link.Dependent.Where(), link.Provider.Where()))
	}
	return all
}

func TestLinksAcrossServices(t *testing.T) {
	t.Parallel()
	s := threeServices(newUser(t, ""))
	written := time.Now()
	want := []string{
		"env ORDERS_URL: shop receipt.go:8 -> orders compose.yaml:4",
		"grpc Orders/GetOrder: shop total.go:10 -> orders server.go:11",
		"grpc_def shop.v1.Orders/GetOrder: orders server.go:11 -> api orders.proto:6",
		"grpc_def shop.v1.Orders/GetOrder: shop total.go:10 -> api orders.proto:6",
		"http GET /receipts/{}: shop receipt.go:8 -> orders web/routes.js:1",
		"openapi GET /receipts/{}: shop receipt.go:8 -> api openapi.yaml:7",
		"openapi_impl GET /receipts/{}: orders web/routes.js:1 -> api openapi.yaml:7",
		"proto orders.proto: orders server.go:6 -> api orders.proto:1",
		"proto orders.proto: shop total.go:6 -> api orders.proto:1",
		"sql orders: shop report.py:2 -> orders schema.sql:1",
		"topic order.paid: shop report.py:1 -> orders web/routes.js:2",
		"topic_infra order.paid: shop report.py:1 -> orders main.tf:2",
	}
	assert.Equal(t, want, s.links())
	assert.Equal(t, want[9:10], s.links("--kind", "sql"))
	assert.Empty(t, s.links("--kind", "sql", "-r", "api"))
	assert.Contains(t, s.exits(2, "intel", "links", "--kind", "soap").Stderr, "openapi_impl")

	// Only a file that has been still for two seconds is remembered. This edit keeps its size and its time.
	time.Sleep(2100*time.Millisecond - time.Since(written))
	require.Len(t, s.links("--kind", "sql"), 1)
	schema := filepath.Join(s.Root, "orders/schema.sql")
	info, err := os.Stat(schema)
	require.NoError(t, err)
	s.replace("orders/schema.sql", "orders", "things")
	require.NoError(t, os.Chtimes(schema, info.ModTime(), info.ModTime()))
	assert.Empty(t, s.links("--kind", "sql"))
	s.replace("orders/schema.sql", "things", "orders")

	for _, file := range []string{"api/orders.proto", "api/openapi.yaml", "orders/compose.yaml", "orders/main.tf", "orders/server.go", "shop/report.py"} {
		s.write(file, "\ufeff"+strings.ReplaceAll(s.read(file), "\n", "\r\n"))
	}
	const table = "CREATE TABLE hidden (id int);\n"
	require.NoError(t, s.Edit(filepath.Join(s.Root, "api"), rig.Files{
		".gitignore": "ignored.sql\n", "ignored.sql": table, "secrets/a.sql": table, "binary.sql": table + "\x00", "vendor/a.sql": table,
		"made.sql": "-- Code generated by a tool.\n" + table, "huge.sql": table + strings.Repeat(" ", 3<<20),
		"\x1b[2J.sql": "CREATE TABLE shown (id int);", "bad.proto": "syntax = \"proto3\";\nmessage {",
	}))
	s.write("outside.sql", table)
	require.NoError(t, os.Symlink("../outside.sql", filepath.Join(s.Root, "api/link.sql")))
	assert.Equal(t, want, s.links())
	listed := s.ok("intel", "endpoints", "-r", "api")
	assert.Contains(t, listed, "shown")
	assert.Regexp(t, `unreadable +bad.proto:2:9: syntax error`, listed)
	assert.NotContains(t, listed, "hidden")
	assert.NotContains(t, listed, "\x1b")
}

func TestCompatibilityWithoutRunning(t *testing.T) {
	t.Parallel()
	s := threeServices(newUser(t, ""))
	const receipts = "    get:\n      operationId: getReceipt"

	s.replace("api/openapi.yaml", receipts, "    delete:\n      operationId: dropReceipt")
	links := s.judge(messages.Broken)
	require.Len(t, links, 2)
	assert.Equal(t, messages.Broken, links["openapi shop"].Result)
	assert.Equal(t, []string{"GET /receipts/{} was removed"}, links["openapi shop"].Breaking)
	assert.Regexp(t, `^api@[0-9a-f]{10} openapi.yaml:7$`, links["openapi shop"].Provider.Where())

	// A repository outside the task is broken all the same.
	s.replace("api/orders.proto", "rpc GetOrder", "rpc FindOrder")
	assert.Equal(t, messages.Broken, s.judge(messages.Broken, "-r", "api")["grpc_def shop"].Result)

	// Nothing uses the operation that goes, the one that comes, or the prose.
	s.replace("api/openapi.yaml", "/refunds:", "/returns:")
	s.replace("api/openapi.yaml", "The receipt.", "A receipt.")
	s.replace("api/orders.proto", "message Order {", "// An order.\nmessage Order {")
	s.replace("shop/receipt.go", "type Getter", "func unrelated() {}\n\ntype Getter")
	assert.Empty(t, s.judge(messages.Compatible))

	s.replace("api/orders.proto", "int64 total = 2;", "")
	stale := s.judge(messages.Untested)["grpc_def shop"]
	assert.Contains(t, stale.Reason, "stale")
	assert.Equal(t, []messages.Gap{messages.BreakingDefinition}, stale.Gaps)

	s.replace("api/openapi.yaml", "total: {type: integer}", "total: {type: string}")
	outside := s.judge(messages.Untested, "-r", "api")["openapi shop"]
	assert.Equal(t, "shop is outside the task", outside.Reason)
	assert.Equal(t, []string{"type changed from integer to string"}, outside.Breaking)

	s.replace("api/openapi.yaml", "paths:", "paths: [")
	assert.Contains(t, s.judge(messages.Untested)["openapi shop"].Reason, "openapi.yaml can no longer be read")

	s.replace("shop/receipt.go", `"/receipts/"`, `"/bills/"`)
	assert.Contains(t, s.judge(messages.Untested)["openapi shop"].Reason, "no longer uses it")

	assert.Contains(t, s.exits(1, "intel", "compat", "--base", "nowhere").Stderr, `"nowhere" is no commit in api`)
	assert.Contains(t, s.ok("intel", "compat", "--base", "base"), "COMPATIBLE")
}

func TestCompatibilityInTheSandbox(t *testing.T) {
	t.Parallel()
	s := threeServices(sandboxed(t, "", "go"))
	// The gate, which runs first in a task, leaves the standard library built.
	s.write("shop/note.go", "package shop\n")
	s.Run("verify", "--base", "HEAD")
	require.NoError(t, os.Remove(filepath.Join(s.Repo, "note.go")))
	const generated = "api/orderspb/orders.pb.go"

	s.replace("api/orders.proto", "int64 total = 2;", "")
	s.replace(generated, "\tTotal int64\n", "")
	// A check that is cut short leaves its finished runs to the next.
	_, err := s.Commit(filepath.Join(s.Root, "api"), nil)
	require.NoError(t, err)
	cut := s.start(s.Command("intel", "compat", "--base", "base"))
	s.eventually("a run to be saved", func() bool {
		saved, _ := filepath.Glob(filepath.Join(s.Home, "cache/compat/*.json"))
		return len(saved) > 0
	})
	s.kill(cut.cmd.Process.Pid, syscall.SIGINT)
	<-cut.done
	links := s.judge(messages.Broken)
	assert.True(t, links["grpc_def shop"].Runs[0].Reused)
	removed := links["grpc_def shop"]
	assert.Equal(t, messages.Broken, removed.Result)
	assert.Equal(t, []string{"shop.v1.Order.total was removed"}, removed.Breaking)
	require.Len(t, removed.Runs, 4)
	assert.Contains(t, removed.Runs[1].Output, "order.Total undefined")
	assert.Equal(t, messages.StagePassed, removed.Runs[2].Result)
	// The server never set the field, and its tests pass.
	assert.Equal(t, messages.Untested, links["grpc_def orders"].Result)
	assert.Equal(t, []messages.Gap{messages.BreakingDefinition}, links["grpc_def orders"].Gaps)

	add := func() {
		s.replace("api/orders.proto", "string note = 3;", "string note = 3;\n  bool paid = 4;")
		s.replace(generated, "\tNote  string\n", "\tNote  string\n\tPaid  bool\n")
		s.replace("api/openapi.yaml", "total: {type: integer}", "total: {type: integer}\n        paid: {type: boolean}")
	}
	// The server's own route has no test, so it goes from the base.
	orders := filepath.Join(s.Root, "orders")
	_, err = s.Commit(orders, rig.Files{"web": ""})
	require.NoError(t, err)
	s.git(orders, "tag", "--force", "base")
	add()
	links = s.judge(messages.Compatible)
	assert.Len(t, links, 6)
	require.Len(t, links["openapi shop"].Runs, 2)
	assert.Equal(t, messages.StageFailed, links["openapi shop"].Runs[1].Result)

	add()
	s.replace("shop/total_test.go", `Total(context.Background(), noOrders{}, "7")`, "0, error(nil)")
	s.replace("shop/receipt_test.go", `!strings.Contains(item, "get:")`, `item == "never"`)
	s.replace("orders/server.go", "Id: in.Id", `Id: "8"`)
	links = s.judge(messages.Untested)
	assert.Equal(t, []messages.Gap{messages.NotExercised}, links["grpc_def shop"].Gaps)
	assert.Equal(t, []messages.Gap{messages.NotExercised}, links["openapi shop"].Gaps)
	assert.Contains(t, links["grpc_def orders"].Reason, "fail with its own change")
}

func TestABrokenLinkFailsATasksAttempt(t *testing.T) {
	t.Parallel()
	s := threeServices(withTasks(t, "budgets: {max_attempts: 2}", map[string]string{"breaker": `
if [ $BCODE_ATTEMPT = 1 ]; then sed -i 's/    get:/    delete:/' openapi.yaml; else sed -i 's/    delete:/    get:/' openapi.yaml; ` + mend + `; fi`}))
	_, err := s.Commit(s.Root+"/api", shellProject)
	require.NoError(t, err)
	task := s.task(3, "create", "--run", "--agent", "breaker", "-r", "api", "--max-attempts", "1", "drop receipts")
	assert.Contains(t, task.History[0].Signature, "compat: ")
	assert.Contains(t, s.ok("task", "status", task.ID), "GET /receipts/{} was removed")

	s.write(task.Repos[0].Worktree+"/note", "by hand")
	s.exits(1, "task", "apply", task.ID)
	assert.True(t, decode[messages.TaskReports](s.user, "task", "status", task.ID).Compatibility.Stale)
	assert.Equal(t, messages.TaskVerified, s.task(0, "run", task.ID, "--max-attempts", "2").Verification)
	assert.Regexp(t, "openapi link GET /receipts/{}, from shop@.* is broken", s.read("user/breaker/prompt2"))
}
