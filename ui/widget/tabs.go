package widget

// Tabs is a row of names, one of them chosen.
type Tabs struct {
	Names []string
	At    int
}

func (t *Tabs) Name() string { return t.Names[t.At] }

// Step goes round.
func (t *Tabs) Step(by int) { t.At = (t.At + by + len(t.Names)) % len(t.Names) }

// Draw leaves out names at the left if the chosen one would not be in sight.
func (t *Tabs) Draw(c Canvas) {
	first, width := t.At, len(t.Name())+4
	for first > 0 && width+len(t.Names[first-1])+2 <= c.W {
		first--
		width += len(t.Names[first]) + 2
	}
	if first > 0 {
		c.Left(1).Print(0, Faint.Of("‹"))
	}
	for i := first; i < len(t.Names); i++ {
		name := Plain.Of(" " + t.Names[i] + " ")
		if i == t.At {
			name.tone = Chosen
		} else if name.Width() >= c.W && (i < len(t.Names)-1 || name.Width() > c.W) {
			c.Print(0, Faint.Of("›"))
			return
		}
		tab := c.Left(name.Width())
		tab.Print(0, name)
		tab.OnClick(func(int) { t.At = i })
	}
}
