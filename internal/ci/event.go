package ci

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
)

// announcedBase returns the base of the pull request or merge request that started the job, which has checked out head.
func announcedBase(head string, parents []string, getenv func(string) string) (string, error) {
	if branch := getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"); branch != "" {
		// The commit is given only where the pipeline is of the merged result.
		return cmp.Or(getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), "refs/heads/"+branch), nil
	}
	var event gjson.Result
	if file := getenv("GITHUB_EVENT_PATH"); file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		event = gjson.ParseBytes(text)
	}
	proposed, base := event.Get("pull_request.head.sha").Str, event.Get("pull_request.base.sha").Str
	switch queued := event.Get("merge_group.base_sha").Str; {
	case queued != "":
		return queued, nil
	case base == "":
		return "", hint.With(errors.New("this job is not for a pull request, so it has no base"), "name one with --base REF")
	case head == proposed:
		return base, nil
	case len(parents) == 2 && parents[1] == proposed:
		return parents[0], nil // GitHub's own merge, whose base may be newer than the event's
	}
	// Under pull_request_target the base is checked out, and would be found unchanged.
	return "", hint.With(fmt.Errorf("the checkout is of %.12s, and not of the pull request", head), "run on pull_request, and leave the checkout's ref as it is")
}
