package autostart

import (
	"fmt"
	"strings"
)

const unit = "bcode.service"

// systemd follows systemd.service(5) and systemd.kill(5).
type systemd struct{}

// quoted leaves $ alone, which is not expanded in a program's path or a variable's value.
func quoted(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

func (systemd) program(path string) (string, error) {
	if strings.ContainsAny(path, `"'\`) {
		return "", fmt.Errorf("systemd starts no program with a quote or a backslash in its path: move %s", path)
	}
	return "ExecStart=" + quoted(path) + " autostart run\n", nil
}

func (systemd) variable(name, value string) string {
	return "Environment=" + quoted(name+"="+value) + "\n"
}

func (systemd) text(program, variables string) string {
	return "# " + mark + `
[Unit]
Description=bcode, which keeps coding agents and services alive
StartLimitIntervalSec=300
StartLimitBurst=5

[Service]
` + program + variables + `Restart=on-failure
RestartSec=5
# TERM goes to bcode alone, which stops the tree in order.
KillMode=mixed
TimeoutStopSec=150
# One child that runs out of memory must not end the others.
OOMPolicy=continue

[Install]
WantedBy=default.target
`
}
