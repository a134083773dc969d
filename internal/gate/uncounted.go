package gate

import (
	"fmt"
	"path/filepath"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/version"
)

// addUncounted tells a run's table of the trials that its rows leave out. One that had a result and no longer counts was
// set aside by some choice, whatever the record of amendments says. One that was cut off and tried again has no result,
// but what it did was done.
func addUncounted(run *evidence.Run, table *evidence.Table) error {
	schedule, slots := run.Plan.Schedule(), map[string]int{} // a table's rows are in the schedule's order
	for i, p := range schedule {
		slots[p.Slot.Folder()] = i
	}
	var setAside []string
	for _, folder := range append(run.TrialFolders(), run.AttemptFolders()...) {
		at, planned := slots[folder]
		if planned && (table.Rows[at].Status.Graded() || table.Rows[at].Status == evidence.Invalid) {
			continue
		}
		t, err := evidence.OpenTrial(filepath.Join(run.Dir, folder))
		if version.IsNewer(err) {
			return err
		}
		if err != nil || t.Verify() != nil {
			continue // it was run again for that, which an amendment says
		}
		i, ours := slots[t.Folder()]
		ours = ours && t.TaskHash == schedule[i].Task.Hash && t.ArmHash == schedule[i].Arm.Hash
		stands := planned && ours
		if stands && t.Parent != nil {
			own, _ := run.Trial(schedule[i]) // the table has read it
			stands = own != nil
		}
		if t.Gradable() && !stands {
			setAside = append(setAside, t.String())
		}
		if ours && run.Plan.Contract != nil {
			acts, err := contract.Acts(run.Plan.Contract, schedule[i].Task.Case, t)
			if table.Rows[i].Acts = append(table.Rows[i].Acts, acts...); err != nil {
				return err
			}
		}
	}
	if setAside != nil {
		table.Rerun = append(table.Rerun, fmt.Sprintf("%d results no longer count, such as one of %s", len(setAside), setAside[0]))
	}
	return nil
}
