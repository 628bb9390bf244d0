package autostart

import (
	"encoding/xml"
	"strings"
)

const label = "local.bcode"

// launchd follows launchd.plist(5).
type launchd struct{}

func element(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder does not fail
	return "<string>" + escaped.String() + "</string>"
}

func (launchd) program(path string) (string, error) {
	return "<array>" + element(path) + element("autostart") + element("run") + "</array>", nil
}

func (launchd) variable(name, value string) string {
	return "\t\t<key>" + name + "</key>" + element(value) + "\n"
}

func (launchd) text(program, variables string) string {
	return xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ` + mark + ` -->
<plist version="1.0">
<dict>
	<key>Label</key>` + element(label) + `
	<key>ProgramArguments</key>` + program + `
	<key>EnvironmentVariables</key>
	<dict>
` + variables + `	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ExitTimeOut</key><integer>150</integer>
</dict>
</plist>
`
}
