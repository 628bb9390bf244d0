package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bcode/messages"
)

// Bytes is empty for none.
func Bytes(n uint64) string {
	if n == 0 {
		return ""
	}
	return humanize.IBytes(n)
}

// Tokens is empty for none.
func Tokens(n int) string {
	if n == 0 {
		return ""
	}
	return humanize.Comma(int64(n))
}

// facts lines up names and values, leaving out those that have no value.
func facts(pairs ...[]string) string {
	var text strings.Builder
	for _, pair := range slices.DeleteFunc(pairs, func(pair []string) bool { return pair[1] == "" }) {
		fmt.Fprintf(&text, "%-10s %s\n", pair[0], messages.Clean(pair[1]))
	}
	return text.String()
}

func Machine(m messages.Machine) string {
	free := func(free, total uint64) string { return humanize.IBytes(free) + " free of " + humanize.IBytes(total) }
	rows := [][]string{{"CPU", strings.TrimPrefix(fmt.Sprintf("%s, %d cores", m.CPU, m.Cores), ", ")}, {"RAM", free(m.RAMFree, m.RAMTotal)}, {"Disk", free(m.DiskFree, m.DiskTotal)}}
	if m.Limited {
		rows = append(rows, []string{"Limits", "a cgroup allows less than the machine has"})
	}
	for _, gpu := range m.GPUs {
		text := gpu.Name + ", " + free(gpu.Free, gpu.Total)
		if gpu.Unified {
			text += ", shared with the RAM"
		}
		rows = append(rows, []string{"GPU", text})
	}
	if len(m.GPUs) == 0 {
		rows = append(rows, []string{"GPU", "none found"})
	}
	for _, problem := range m.Problems {
		rows = append(rows, []string{"Note", problem})
	}
	return facts(rows...)
}

func Fit(fit messages.Fit) string {
	return facts([]string{"Model", fit.Name}, []string{"Fit", string(fit.Level) + ": " + fit.Why}, []string{"RAM", Bytes(fit.RAMBytes)},
		[]string{"VRAM", Bytes(fit.VRAMBytes)}, []string{"Context", Tokens(fit.Context)}, []string{"Arguments", strings.Join(fit.Args, " ")})
}

// Model gives what the user should know before a download.
func Model(bytes uint64, licence, notice, status string) string {
	return facts([]string{"Size", Bytes(bytes)}, []string{"Licence", licence}, []string{"", notice}, []string{"Status", status})
}

func Runtime(r messages.Runtime) string {
	text := facts([]string{"State", r.State}, []string{"Mode", r.Mode}, []string{"Endpoint", r.Endpoint}, []string{"In memory", Bytes(r.Actor.MemoryBytes)})
	if r.Fit != nil {
		text += Fit(*r.Fit)
	}
	return text + indent(strings.Join(Trouble(r.Actor), "\n"))
}

func Provider(p messages.Provider, keyIn string, spending []messages.Spending) string {
	prices := ""
	if p.InputPrice+p.OutputPrice > 0 {
		prices = fmt.Sprintf("$%g in, $%g cached and $%g out, a million tokens", p.InputPrice, cmp.Or(p.CachedInputPrice, p.InputPrice), p.OutputPrice)
	}
	text := facts([]string{"Provider", p.Name}, []string{"Model", p.Model}, []string{"Address", p.BaseURL}, []string{"Effort", p.Effort},
		[]string{"Context", Tokens(p.ContextWindow)}, []string{"Limit", Tokens(p.ContextLimit)}, []string{"Prices", prices}, []string{"Key", cmp.Or(keyIn, "none")})
	if len(spending) == 0 {
		return text
	}
	return text + "\n" + Table("CALLER,PROVIDER,CALLS,TOKENS", spending, func(s messages.Spending) (_, _ []string) {
		return []string{s.Caller, s.Provider, fmt.Sprint(s.Calls), Usage(s.Usage)}, nil
	})
}
