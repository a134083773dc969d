package importer

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
)

// A harborJob is what is known of a folder that may hold Harbor's trials.
type harborJob struct {
	name    string
	config  bool // it has a job's
	several bool // it has more than one agent or model
}

// harborJob looks at a folder once, and withholds the verdict if it is a job that lacks trials. Those cannot be counted
// as missing, since a job does not say of which tasks they are.
func (j *job) harborJob(path string) harborJob {
	path, _ = filepath.Abs(path)
	found, ok := j.harborJobs[path]
	if ok {
		return found
	}
	dir := &input{path: path, dir: true, job: j}
	config, result := dir.start("config.json"), dir.start("result.json")
	found = harborJob{filepath.Base(path), config.Exists(), config.Get("agents.#").Int() > 1}
	j.harborJobs[path] = found
	planned, counted := count(result.Get("n_total_trials"))
	configured := config.Get("job_name").Exists() || config.Get("n_attempts").Exists()
	if !counted && !configured {
		return found
	}
	trials, tasks := dir.harborTrials()
	if configured && config.Get("source_jobs.#").Int() == 0 { // a job that goes over others again may rightly have fewer
		attempts, _ := count(config.Get("n_attempts"))
		planned = max(planned, max(1, min(attempts, 1e6))*max(1, config.Get("agents.#").Int())*max(tasks, config.Get("tasks.#").Int()))
	}
	if trials < planned {
		j.run.State = evidence.Unfinished
		j.warn("The job %s has %d of its %d trials. Those that are there are no fair sample, so there is no verdict: finish it with `harbor job resume`, and import it again.",
			found.name, trials, planned)
	}
	return found
}

// harborTrials counts the distinct trials in a job's folder that can be read, and their tasks.
func (in *input) harborTrials() (trials, tasks int64) {
	ids, names := map[string]bool{}, map[string]bool{}
	entries, _ := os.ReadDir(in.path) // which then has none
	for _, entry := range entries {
		if trial := in.child(entry.Name()); entry.IsDir() && trial != nil && isHarbor(trial) {
			if result := trial.start("result.json"); knownHarbor(result) {
				ids[cmp.Or(result.Get("id").Str, entry.Name())], names[result.Get("task_name").Str] = true, true
			}
		}
	}
	delete(names, "")
	return int64(len(ids)), int64(len(names))
}

func knownHarbor(result gjson.Result) bool {
	version := result.Get("schema_version")
	return !version.Exists() || version.Int() == 1
}
