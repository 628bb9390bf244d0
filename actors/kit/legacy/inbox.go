package legacy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
)

const inboxFile = "inbox.jsonl"

// Messages are committed with their requests' states, in batches that fit one transaction.
const batchBytes, recordOverhead, largeRecord = 300 << 10, 1200, 200 << 10

type oldMessage struct {
	ID, From, To, Role, Task, Summary, Details string
	Timestamp                                  stamp
	Files                                      []string
	RequestID                                  string `json:"request_id"`
	DerivedFrom                                string `json:"derived_from_request_id"`
}

// conversation is how the old tool linked a reply that had no id.
type conversation struct{ asker, assignee, task string }

type inbox struct {
	*importer
	// handled holds the ids that each agent's old bridge ran.
	handled map[[2]string]bool
	// latest is each conversation's newest request. awaited holds those that a bridge ran, oldest first.
	latest  map[conversation]string
	awaited map[conversation][]string
	// unanswered counts the runs that gave no reply.
	unanswered map[conversation]int
	last       int64

	batch store.Batch
	size  int
	// The two below hold what is in batch.
	added    map[string]messages.Message
	requests map[string]messages.Request
}

func (im *importer) importInbox(ctx context.Context) error {
	in := &inbox{
		importer: im, handled: im.readHandled(), latest: map[conversation]string{}, awaited: map[conversation][]string{}, unanswered: map[conversation]int{},
		batch: store.Batch{}, added: map[string]messages.Message{}, requests: map[string]messages.Request{},
	}
	if len(in.handled) > 0 {
		if err := im.eachLine(in.countUnanswered); err != nil {
			return err
		}
	}
	err := im.eachLine(func(number int, line []byte) error {
		found, damage := parseLine(line)
		if damage != nil {
			im.damaged(inboxFile, number, damage)
		}
		for _, old := range found {
			if err := in.take(old, number); err != nil {
				return err
			}
		}
		if in.size += min(2*len(line), largeRecord) + recordOverhead; in.size <= batchBytes {
			return nil
		}
		return cmp.Or(in.commit(), ctx.Err())
	})
	return cmp.Or(err, in.commit())
}

func (im *importer) eachLine(visit func(number int, line []byte) error) error {
	file, err := os.Open(filepath.Join(im.dir, inboxFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(config.Decoded(file), 64<<10)
	for number := 1; ; number++ {
		line, readErr := readLine(reader)
		if err := visit(number, line); err != nil || errors.Is(readErr, io.EOF) {
			return err
		} else if readErr != nil {
			return readErr
		}
	}
}

func (in *inbox) countUnanswered(_ int, line []byte) error {
	found, _ := parseLine(line) // the second reading reports damage
	for _, m := range found {
		from, to := messages.Fold(m.From), messages.Fold(m.To)
		if in.handled[[2]string{to, m.ID}] {
			in.unanswered[conversation{from, to, m.Task}]++
		} else if messages.Role(messages.Fold(m.Role)) == messages.RoleHandoff && m.RequestID == "" {
			in.unanswered[conversation{to, from, m.Task}]--
		}
	}
	return nil
}

// readLine keeps only the start of a line that is too long, which then reads as damaged.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = reader.ReadSlice('\n'); len(line) < messages.MaxEncodedBytes {
			line = append(line, part...)
		}
	}
	return line, err
}

// parseLine saves what it can. After a torn write, the old tool put the next message on the same line.
func parseLine(line []byte) (found []oldMessage, damage error) {
	const mostFused = 100
	var whole oldMessage
	if line = bytes.TrimSpace(line); json.Unmarshal(line, &whole) == nil && line[0] == '{' {
		return []oldMessage{whole}, nil
	}
	for tries := 0; len(line) > 0 && tries < mostFused; tries++ {
		var m oldMessage
		decoder := json.NewDecoder(bytes.NewReader(line))
		err := decoder.Decode(&m)
		if err == nil && line[0] == '{' {
			found, line = append(found, m), bytes.TrimSpace(line[decoder.InputOffset():])
			continue
		}
		damage = cmp.Or(damage, errors.New("not a whole message: "+cmp.Or(err, errors.New("not an object")).Error()))
		next := bytes.Index(line[1:], []byte(`{"`))
		if next < 0 {
			break
		}
		line = line[1+next:]
	}
	return found, damage
}

func (in *inbox) commit() error {
	err := in.store.Commit(in.batch)
	in.batch, in.size = store.Batch{}, 0
	clear(in.added)
	clear(in.requests)
	return err
}

func (in *inbox) take(old oldMessage, line int) error {
	in.last = max(in.last+1, old.Timestamp.number())
	m := messages.Message{
		From: messages.Fold(old.From), To: messages.Fold(old.To), Role: cmp.Or(messages.Role(messages.Fold(old.Role)), messages.RoleHandoff),
		Task: old.Task, Summary: old.Summary, Details: old.Details, Files: append([]string{}, old.Files...),
		RequestID: cmp.Or(old.RequestID, old.DerivedFrom), Time: old.Timestamp.Time, Number: in.last,
	}
	content := []string{old.ID, m.Time.String(), m.From, m.To, string(m.Role), m.Summary}
	m.ID, m.Summary = idFrom("msg", old.ID, content...), cmp.Or(m.Summary, "(no summary)")
	if err := cmp.Or(m.Validate(), messages.CheckLabel("recipient", m.To)); err != nil {
		in.damaged(inboxFile, line, err)
		return nil
	}
	if m.Time.IsZero() {
		in.damaged(inboxFile, line, errors.New("its timestamp cannot be read, so it is kept with the time of the message before it"))
		m.Time = time.UnixMicro(m.Number).UTC()
	}
	known, err := in.has(m)
	if errors.Is(err, errIDTaken) {
		m.ID = idFrom("msg", "", content...)
		known, err = in.has(m)
	}
	if err != nil {
		return err
	}

	isRequest := m.Role.Asks() && old.DerivedFrom == ""
	if isRequest {
		m.RequestID = ""
	}
	replied := in.connect(&m, isRequest)
	if known {
		in.report.Unchanged++
		return nil
	}
	in.batch.AddMessage(m)
	in.added[m.ID] = m
	in.report.Messages++
	if isRequest {
		in.report.Requests++
		in.put(messages.Request{}, messages.Request{
			ID: m.ID, From: m.From, To: m.To, Task: m.Task, Summary: m.Summary, Files: m.Files, Repo: in.repo,
			State: messages.RequestPending, Imported: true, Number: m.Number, CreatedAt: m.Time, Since: m.Time,
		})
		return nil
	}
	return in.advance(m, replied)
}

var errIDTaken = errors.New("another message has this id")

// has reports whether a message is stored. The old ids are times, which two writers could share.
func (in *inbox) has(m messages.Message) (bool, error) {
	stored, ok := in.added[m.ID]
	if !ok {
		var err error
		if stored, err = in.store.Headline(m.ID); messages.KindOf(err) == messages.NotFound {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	if stored.From != m.From || stored.To != m.To || stored.Summary != m.Summary {
		return false, errIDTaken
	}
	return true, nil
}

// connect gives a reply without an id its request. A bridge answered in order, so
// if none of its runs failed, its reply is to the oldest that waits. Otherwise it
// is to the newest, as the old tool showed it.
func (in *inbox) connect(m *messages.Message, isRequest bool) (byBridge bool) {
	if m.Role.Asks() {
		about, key := m.RequestID, conversation{m.From, m.To, m.Task}
		if isRequest {
			about = m.ID
		}
		if in.latest[key] = about; in.handled[[2]string{m.To, m.ID}] {
			in.awaited[key] = append(in.awaited[key], about)
		}
		return false
	}
	key := conversation{m.To, m.From, m.Task}
	if queue := in.awaited[key]; m.Role == messages.RoleHandoff && m.RequestID == "" && len(queue) > 0 {
		if in.unanswered[key] > 0 {
			in.unanswered[key] -= len(queue) - 1
			queue = queue[len(queue)-1:]
		}
		m.RequestID, in.awaited[key] = queue[0], queue[1:]
		return true
	}
	if m.Role == messages.RoleHandoff || m.Role.IsOutcome() {
		m.RequestID = cmp.Or(m.RequestID, in.latest[key])
	}
	return false
}

// advance applies a new message to its request, unless bcode has taken that over.
func (in *inbox) advance(m messages.Message, byBridge bool) (err error) {
	if m.RequestID == "" {
		return nil
	}
	before, ok := in.requests[m.RequestID]
	if !ok {
		if before, err = in.store.BareRequest(m.RequestID); messages.KindOf(err) == messages.NotFound {
			return nil
		}
	}
	if err != nil || !before.Imported {
		return err
	}
	after := before.After(m)
	switch {
	case m.Role.Asks():
		after.FollowUps++
	case byBridge && !before.Replied:
		after.Replied, after.ReplyID = true, m.ID
		if before.State.Open() {
			after.State = messages.RequestAnswered
		}
	}
	if !after.State.Open() && after.State != before.State {
		after.ClosedAt = m.Time
	}
	in.put(before, after)
	return nil
}

func (in *inbox) put(before, after messages.Request) {
	in.batch.PutRequest(before, after)
	in.requests[after.ID] = after
}

func (im *importer) readHandled() map[[2]string]bool {
	handled := map[[2]string]bool{}
	for name, agent := range im.filesIn("automation", ".json") {
		var state struct {
			SeenIDs []string `json:"seen_ids"`
		}
		im.readWhole(name, &state)
		for _, id := range state.SeenIDs {
			handled[[2]string{agent, id}] = true
		}
	}
	return handled
}
