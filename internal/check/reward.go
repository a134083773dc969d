package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// mainReward is the name of the one in a text file.
const mainReward = "reward"

// checkReward judges what the script did, which has run already. Its exit status plays no part.
func checkReward(_ context.Context, g *grader, c experiment.Check) (f finding, err error) {
	v := g.Verifier
	if v == nil {
		return f, fmt.Errorf("%w: its script has not been run", errUnobserved)
	}
	switch f.output = v.Output; {
	case v.TimedOut && v.Unreached:
		return f, errors.New("its script ran out of time, and a host that it needs cannot be reached")
	case v.TimedOut:
		f.wrong = fmt.Sprintf("still running after %s", cmp.Or(c.Timeout, experiment.DefaultCheckTimeout))
		return f, nil
	case v.OutOfMemory && v.File == "":
		f.wrong = "out of memory"
		return f, nil
	}
	rewards, err := g.rewards(v)
	if err != nil {
		return f, fmt.Errorf("%w%s", err, g.circumstances(v))
	}
	reward, err := overall(rewards)
	if err != nil {
		return f, err
	}
	if reward < 1 && v.Unreached {
		return f, fmt.Errorf("the reward is %v, and a host that its script needs cannot be reached", reward)
	}
	f.reward, f.metrics = &reward, map[string]float64{mainReward: reward}
	for name, value := range rewards {
		if name != mainReward && len(rewards) > 1 && experiment.IsVariableName("_"+name) {
			f.metrics[mainReward+"_"+name] = value
		}
	}
	if reward < 1 {
		f.wrong, f.notFound = fmt.Sprintf("the reward is %v%s", reward, g.circumstances(v)), g.notFound("", v.Output)
	}
	return f, nil
}

func (g *grader) rewards(v *evidence.VerifierRun) (map[string]float64, error) {
	text := strings.TrimSpace(v.Text)
	switch {
	case v.File == "":
		said := strings.TrimSpace(v.Output)
		return nil, fmt.Errorf("its script wrote no reward in /logs/verifier, and exited with status %d, after %s", v.ExitCode, g.quote(said[strings.LastIndexByte(said, '\n')+1:]))
	case text == "":
		return nil, fmt.Errorf("%s is empty, or no plain file", v.File)
	case !strings.HasSuffix(v.File, ".json"):
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("%s holds %s, which is not a finite number", v.File, g.quote(text))
		}
		return map[string]float64{mainReward: n}, nil
	}
	var values map[string]any
	if json.Unmarshal([]byte(text), &values) != nil || len(values) == 0 {
		return nil, fmt.Errorf("%s holds %s, which is not an object of finite numbers", v.File, g.quote(text))
	}
	rewards := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		n, ok := values[name].(float64)
		if !ok {
			return nil, fmt.Errorf("in %s, %s is not a number", v.File, g.quote(name))
		}
		rewards[name] = n
	}
	return rewards, nil
}

// overall returns the main reward, or without one the mean of all.
func overall(rewards map[string]float64) (float64, error) {
	if n, ok := rewards[mainReward]; ok {
		rewards = map[string]float64{mainReward: n}
	}
	sum := 0.0
	for _, name := range slices.Sorted(maps.Keys(rewards)) {
		if sum += rewards[name]; rewards[name] < 0 || rewards[name] > 1 {
			return 0, fmt.Errorf("a reward of %v is not from 0 to 1, so nothing says whether it passes", rewards[name])
		}
	}
	return sum / float64(len(rewards)), nil
}

// circumstances tells of what may explain a low reward, or none.
func (g *grader) circumstances(v *evidence.VerifierRun) (text string) {
	if program := g.notFound("", v.Output); program != "" {
		text += "; its script did not find " + program
	}
	if v.Refused != "" {
		text += "; its script was refused " + v.Refused
	}
	if v.Swept > 0 {
		text += fmt.Sprintf("; processes that were left running (%d) had been ended", v.Swept)
	}
	return text
}
