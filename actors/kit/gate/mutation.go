package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"bcode/actors/kit/gate/results"
	"bcode/actors/kit/gate/source"
	"bcode/messages"
	"bcode/store/config"
)

const (
	leastMutants     = 3
	leastKilledShare = 0.6
)

// mutate runs the trials that gave evidence against wrong versions of the changed lines.
func (j *judgement) mutate(ctx context.Context, trials []trial) error {
	if verdict, _ := j.verdict(); verdict != messages.TaskVerified || j.settings.Mutation == config.MutationOff {
		return nil
	}
	var all []source.Mutant
	for _, f := range j.files {
		if slices.ContainsFunc(trials, func(t trial) bool { return j.owns(t.Stage, f.Path) }) {
			all = append(all, f.Mutants()...)
		}
	}
	score := &messages.Mutation{Survivors: []string{}, BoundarySurvivors: []string{}}
	wanted, deadline := min(len(all), int(j.settings.Mutants)), time.Now().Add(j.settings.MutationTimeout.Std())
	for n := 0; n < wanted && time.Now().Before(deadline); n++ {
		j.Doing(fmt.Sprintf("mutant %d of %d", n+1, wanted))
		mutant := all[n*len(all)/wanted]
		built, killed, err := j.tryMutant(ctx, mutant, trials)
		switch {
		case err != nil:
			return err
		case !built, mutant.Boundary && killed:
		case mutant.Boundary:
			score.BoundarySurvivors = append(score.BoundarySurvivors, mutant.Change)
		case killed:
			score.Killed++
		default:
			score.Survivors = append(score.Survivors, mutant.Change)
		}
	}
	j.conclude(score)
	return nil
}

func (j *judgement) tryMutant(ctx context.Context, mutant source.Mutant, trials []trial) (built, killed bool, err error) {
	err = j.variant(ctx, func(i int) edit {
		if j.files[i].Path == mutant.Path {
			return edit{j.after(i).mode, mutant.Text()}
		}
		return j.after(i)
	})
	for _, t := range trials {
		if err != nil || killed || !j.owns(t.Stage, mutant.Path) {
			continue
		}
		// A mutant may well loop for ever, which counts as noticed.
		t.limit = 10*time.Second + 5*t.seen.took
		var o outcome
		o, err = (&inquiry{judgement: j, trial: t}).whole(j.compare(ctx, false, t))
		passed := t.seen.With(results.Passed)
		killed = o.exit.Limit != "" || len(failingOf(passed, o)) > 0
		built = built || killed || slices.ContainsFunc(passed, func(test results.Test) bool { return o.Tests[test] != results.Absent })
	}
	return built, killed, err
}

func (j *judgement) conclude(score *messages.Mutation) {
	scored := score.Killed + len(score.Survivors)
	text := fmt.Sprintf("the tests notice %d of %d wrong versions of the changed lines", score.Killed, scored)
	switch j.report.Mutation = score; {
	case scored < leastMutants:
		score.Result, text = messages.Inconclusive, text+", which are too few to tell"
	case float64(score.Killed) < leastKilledShare*float64(scored):
		score.Result = messages.Weak
	default:
		score.Result = messages.Established
	}
	if missed := slices.Concat(score.Survivors, score.BoundarySurvivors); len(missed) > 0 {
		text += "; they miss " + some(missed)
	}
	falls := score.Result != messages.Established || (j.settings.Mutation == config.MutationStrict && len(score.BoundarySurvivors) > 0)
	// Code that has no empty value to return is hollowed with a panic, which a test that checks nothing notices too.
	noticesNothing := scored > 1 && score.Killed == 0 && !slices.ContainsFunc(j.report.Evidence, func(e messages.Evidence) bool { return e.FailsOn == theBase })
	if noticesNothing || (falls && j.settings.Mutation != config.MutationAdvisory) {
		j.remark(messages.AboutMutation, messages.Withholds, "%s", text)
	} else if len(score.Survivors)+len(score.BoundarySurvivors) > 0 {
		j.remark(messages.AboutMutation, messages.Informs, "%s", text)
	}
}
