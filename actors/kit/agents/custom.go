package agents

import "io"

// custom is the user's own command: the prompt on stdin, the reply on stdout.
func custom() driver {
	return driver{
		stdout: func(t *transcript, line string) {
			t.say(line)
			_, _ = io.WriteString(&t.text, line)
		},
		exit: func(t *transcript, status int) {
			if status == 0 {
				t.answer(t.text.String())
			}
		},
	}
}
