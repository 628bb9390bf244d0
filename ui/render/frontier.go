package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bcode/messages"
)

func Escalations(all []messages.Escalation) string {
	return Table("TASK,#,TRIGGER,STATE,TO,TOKENS,OUTCOME,REASON", all, func(e messages.Escalation) (_, _ []string) {
		return []string{e.Task, fmt.Sprint(e.Number), string(e.Trigger), string(e.State), e.Destination, Amount(e.Tokens), e.Outcome, messages.Brief(e.Reason, 80)}, nil
	})
}

// Proposal is all that the user must know to approve a packet.
func Proposal(e messages.Escalation) string {
	return fmt.Sprintf("A packet is to leave this machine.\n  why:   %s (%s)\n  to:    %s\n  size:  %s, about %d tokens\n  file:  %s",
		e.Reason, e.Trigger, e.Destination, humanize.IBytes(uint64(e.Bytes)), e.Tokens, e.Packet)
}

func Escalation(e messages.Escalation) string {
	switch e.State {
	case messages.Proposed:
		return fmt.Sprintf("The packet is in %s.\nShow it to a stronger model, then run `bcode frontier answer %s FILE`.\n", e.Packet, e.Task)
	case messages.Advised:
		return e.Answer + "\n"
	case messages.AdvisedByHand:
		return fmt.Sprintf("The answer is stored. The next run of %s gets it, or a task that is created --from it.\n", e.Task)
	case messages.Declined, messages.Withheld:
		return fmt.Sprintf("Nothing was sent: %s. The packet is in %s.\n", e.Answer, e.Packet)
	}
	return fmt.Sprintf("%s gave no advice: %s\n", e.Destination, cmp.Or(e.Answer, "it has not answered yet"))
}

func Frontier(s messages.FrontierStatus) string {
	onOff := map[bool]string{true: "on", false: "off"}
	return lines(Columns([][]string{
		{"escalation", onOff[s.Enabled] + map[bool]string{false: "; turn it on with `frontier: {enabled: true}`"}[s.Enabled]},
		{"provider", fmt.Sprintf("%s (%s: %s)", s.Provider, s.Ready.Verdict, s.Ready.Detail)},
		{"approval", onOff[s.RequireApproval]},
		{"packet", "at most " + Amount(s.MaxPacketTokens) + " tokens"},
		{"so far", counts(s.Escalations)},
	}))
}

func counts[Kind ~string](by map[Kind]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(by)) {
		parts = append(parts, fmt.Sprint(by[kind], " ", kind))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
