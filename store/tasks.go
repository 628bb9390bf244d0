package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
)

const (
	taskPrefix     = "task/"
	reportsPrefix  = "reports/"
	activityPrefix = "activity/"
	turnPrefix     = "turn/"
	tokenPrefix    = "token/"

	tasksIndex   = "tasks/"
	runningIndex = "running/"
	usedIndex    = "used/"
)

// PutTask adds a new or changed task to the batch.
func (b Batch) PutTask(t messages.Task) {
	b[taskPrefix+t.ID], b[tokenPrefix+t.Tokens[0]] = encode(t), encode(t.ID)
	b.list(indexEntry(tasksIndex, t.Number, t.ID), true)
	b.list(indexEntry(runningIndex, t.Number, t.ID), t.Running)
	for _, repo := range t.Repos {
		b.list(byName(usedIndex, repo.Path), true)
	}
}

// ForgetTask deletes all that is stored of a task that has stopped.
func (s *Store) ForgetTask(t messages.Task) error {
	batch := Batch{taskPrefix + t.ID: nil, tokenPrefix + t.Tokens[0]: nil, reportsPrefix + t.ID: nil, indexEntry(tasksIndex, t.Number, t.ID): nil}
	if err := cmp.Or(s.Flush(), s.Commit(batch)); err != nil {
		return err
	}
	prefix, rest := activityPrefix+t.ID+"/", Batch{}
	err := s.scanBack(prefix, func(name string, _ []byte) (bool, error) { rest[prefix+name] = nil; return true, nil })
	s.commitLater(rest)
	return err
}

// Task takes an id, or the start of just one.
func (s *Store) Task(id string) (messages.Task, error) {
	id = messages.Fold(strings.TrimPrefix(strings.TrimPrefix(id, "agent/"), messages.Tasks+"/"))
	task, err := found[messages.Task](s, taskPrefix, "task", id)
	if messages.KindOf(err) != messages.NotFound || id == "" || len(id) > messages.MaxLabelBytes {
		return task, err
	}
	var ids []string
	scanErr := s.scanBack(taskPrefix+id, func(rest string, _ []byte) (bool, error) {
		ids = append(ids, id+rest)
		return len(ids) < 2, nil
	})
	switch len(ids) {
	case 0:
		return task, cmp.Or(scanErr, err)
	case 1:
		return s.Task(ids[0])
	}
	return task, fmt.Errorf("%q is the start of several tasks' ids, such as %s", id, strings.Join(ids, " and "))
}

// TaskMadeBy returns "" if no task was made with the token.
func (s *Store) TaskMadeBy(token string) (string, error) {
	return recordOrZero[string](s, tokenPrefix+token)
}

// Tasks returns the selected tasks, oldest first.
func (s *Store) Tasks(query messages.Query) ([]messages.Task, error) {
	return newest(s, tasksIndex, query, s.Task)
}

// EscalatedTasks returns those that have an escalation, oldest first. Few do, so it decodes no other.
func (s *Store) EscalatedTasks() (tasks []messages.Task, err error) {
	err = s.scanBack(taskPrefix, func(name string, raw []byte) (bool, error) {
		// Within a string, the quotes would be escaped.
		if !bytes.Contains(raw, []byte(`"escalations":[{`)) {
			return true, nil
		}
		task, err := decode[messages.Task](name, raw)
		tasks = append(tasks, task)
		return true, err
	})
	slices.SortFunc(tasks, func(a, b messages.Task) int { return cmp.Compare(a.Number, b.Number) })
	return tasks, err
}

// RunningTasks returns them oldest first.
func (s *Store) RunningTasks() ([]messages.Task, error) {
	return newest(s, runningIndex, messages.Query{}, s.Task)
}

// TaskUses reports whether any task has used the checkout.
func (s *Store) TaskUses(path string) bool {
	value, err := s.get(byName(usedIndex, path))
	return value != nil || err != nil
}

func (b Batch) PutReports(reports messages.TaskReports) {
	b[reportsPrefix+reports.Task] = encode(reports)
}

// Reports has none for a task that has not been to the gate.
func (s *Store) Reports(task string) (messages.TaskReports, error) {
	reports, err := recordOrZero[messages.TaskReports](s, reportsPrefix+task)
	reports.Task, reports.Reports = task, append([]messages.RepoReport{}, reports.Reports...)
	return reports, err
}

func (b Batch) PutActivity(task string, a messages.Activity) {
	b[activityPrefix+task+"/"+ordinal(a.ID)] = encode(a)
}

// AddActivity is stored soon.
func (s *Store) AddActivity(task string, a messages.Activity) {
	batch := Batch{}
	batch.PutActivity(task, a)
	s.commitLater(batch)
}

// Activity returns the selected entries, oldest first.
func (s *Store) Activity(query messages.TaskQuery) ([]messages.Activity, error) {
	_ = s.Flush() // on a full disk, what is stored is still worth showing
	all := []messages.Activity{}
	err := s.scanBack(activityPrefix+query.ID+"/", func(name string, raw []byte) (bool, error) {
		a, err := decode[messages.Activity](name, raw)
		if a.ID > query.After {
			all = append(all, a)
		}
		return a.ID > query.After && len(all) != query.Limit, err
	})
	slices.Reverse(all)
	return all, err
}

// Turns is the built-in agent's conversation in a task.
func (s *Store) Turns(task string) ([]messages.Turn, error) {
	return records[messages.Turn](s, turnPrefix+task+"/")
}

// SaveTurns makes turns the conversation, of which those before from are stored already.
func (s *Store) SaveTurns(task string, turns []messages.Turn, from int) error {
	prefix, batch := turnPrefix+task+"/", Batch{}
	err := s.scanBack(prefix, func(name string, _ []byte) (bool, error) {
		stale := name >= ordinal(int64(len(turns)))
		if stale {
			batch[prefix+name] = nil
		}
		return stale, nil
	})
	for i := from; i < len(turns); i++ {
		batch[prefix+ordinal(int64(i))] = encode(turns[i])
	}
	return cmp.Or(err, s.Commit(batch))
}
