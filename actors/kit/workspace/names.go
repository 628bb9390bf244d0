package workspace

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"bcode/messages"
)

const maxNameLength = 48

func isNamePart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r)
}

// checkName is strict because a name becomes a folder's, and an argument of a command.
func checkName(what, name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool { return !isNamePart(r) })
	if odd || name == "" || name[0] == '.' || name[0] == '-' || utf8.RuneCountInString(name) > maxNameLength {
		return fmt.Errorf("cannot name a %s %q: use up to %d letters, digits, dots, hyphens and underscores, with no dot or hyphen first", what, messages.Brief(name, 60), maxNameLength)
	}
	return nil
}
