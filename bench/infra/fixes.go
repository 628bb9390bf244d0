package infra

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"bcode/bench/rig"
	"bcode/messages"
)

// releases are adjacent versions of public modules, of which the second fixes a bug and tests the fix.
var releases = [][3]string{
	{"github.com/BurntSushi/toml", "v1.3.1", "v1.3.2"},
	{"github.com/Masterminds/semver/v3", "v3.2.0", "v3.2.1"},
	{"github.com/Masterminds/semver/v3", "v3.3.0", "v3.3.1"},
	{"github.com/bmatcuk/doublestar/v4", "v4.6.0", "v4.6.1"},
	{"github.com/bmatcuk/doublestar/v4", "v4.8.0", "v4.8.1"},
	{"github.com/buger/jsonparser", "v1.1.0", "v1.1.1"},
	{"github.com/golang-jwt/jwt/v5", "v5.2.1", "v5.2.2"},
	{"github.com/hashicorp/go-version", "v1.2.0", "v1.2.1"},
	{"github.com/mattn/go-shellwords", "v1.0.11", "v1.0.12"},
	{"github.com/mitchellh/mapstructure", "v1.3.2", "v1.3.3"},
	{"github.com/mitchellh/mapstructure", "v1.4.2", "v1.4.3"},
	{"github.com/rivo/uniseg", "v0.4.3", "v0.4.4"},
	{"github.com/rivo/uniseg", "v0.4.6", "v0.4.7"},
	{"github.com/shopspring/decimal", "v1.3.0", "v1.3.1"},
	{"github.com/spf13/cast", "v1.7.0", "v1.7.1"},
	{"github.com/spf13/pflag", "v1.0.7", "v1.0.8"},
	{"github.com/tidwall/gjson", "v1.14.3", "v1.14.4"},
	{"github.com/tidwall/gjson", "v1.17.0", "v1.17.1"},
	{"github.com/tidwall/gjson", "v1.17.2", "v1.17.3"},
	{"github.com/yuin/goldmark", "v1.7.7", "v1.7.8"},
}

// download returns a module's folder in the module cache.
func download(module, version string) (string, error) {
	cmd := exec.Command("go", "mod", "download", "-json", module+"@"+version)
	cmd.Dir = os.TempDir()
	found, err := rig.JSON[struct{ Dir string }](rig.Run(cmd))
	return found.Dir, err
}

// measureFixes has the gate judge real bug fixes.
func measureFixes(r *rig.Rig) ([]Goal, error) {
	r.Env = []string{"GOMODCACHE=" + goEnv("GOMODCACHE")}
	if err := r.Lend("go", "bwrap"); err != nil {
		return nil, err
	}
	missed := 0
	for _, release := range releases {
		for _, version := range release[1:] {
			if err := commitRelease(r, release[0], version); err != nil {
				return nil, err
			}
		}
		var report messages.Report
		if result := r.Run("verify", "--json", "--full", "--base", "HEAD~", "--head", "HEAD"); json.Unmarshal([]byte(result.Stdout), &report) != nil {
			return nil, result.Err()
		}
		if report.Verification != messages.TaskVerified {
			missed++
		}
		fmt.Printf("%s %s to %s: %s in %.0f s. %s\n", release[0], release[1], release[2], report.Verification, report.Seconds, messages.Brief(report.Summary, 300))
	}
	return []Goal{{fmt.Sprintf("Real fixes of %d that are not verified", len(releases)), float64(missed), float64(len(releases) - 10)}}, nil
}

// commitRelease leaves out the CI files, which a release often updates beside its fix and the gate protects.
func commitRelease(r *rig.Rig, module, version string) error {
	dir, err := download(module, version)
	if err != nil {
		return err
	}
	err = cmp.Or(r.Git(r.Repo, "rm", "-rqf", ".").Err(), os.CopyFS(r.Repo, os.DirFS(dir)), os.RemoveAll(filepath.Join(r.Repo, ".github")))
	if _, missing := os.Stat(filepath.Join(r.Repo, "go.mod")); missing != nil {
		err = cmp.Or(err, r.Edit(r.Repo, rig.Files{"go.mod": "module " + module + "\n"}))
	}
	fetch := exec.Command("go", "list", "-test", "-deps", "-e", "./...")
	fetch.Dir = r.Repo
	err = cmp.Or(err, rig.Run(fetch).Err())
	_, commitErr := r.Commit(r.Repo, nil)
	return cmp.Or(err, commitErr)
}
