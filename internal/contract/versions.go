package contract

import (
	"slices"

	"github.com/ablate/ablate/internal/evidence"
)

// The history of a file, and whose work each version is.

// versions returns a watched file's, in order.
func (t *trace) versions(name string) []evidence.Event {
	return t.where(evidence.EventContent, func(e evidence.Event) bool { return e.Path == name })
}

// versionAt returns the one that stood at an event, or for 0 at the end. It reports false if the file was not watched.
func (t *trace) versionAt(name string, seq int) (last evidence.Event, known bool) {
	for _, e := range t.versions(name) {
		if seq == 0 || e.Seq < seq {
			last, known = e, true
		}
	}
	return last, known
}

func sameContent(a, b evidence.Event) bool { return a.Gone == b.Gone && a.Text == b.Text }

// writesTo returns the attempts on a path, but for removals that found nothing there.
func (t *trace) writesTo(name string) []evidence.Event {
	return t.where(evidence.EventWrite, func(e evidence.Event) bool { return e.Path == name && !e.Failed })
}

// writeOf returns the one of a file's writes that made a version, if any.
func writeOf(version evidence.Event, writes []evidence.Event) (w evidence.Event) {
	if next, _ := slices.BinarySearchFunc(writes, version.Seq, func(w evidence.Event, seq int) int { return w.Seq - seq }); next > 0 {
		w = writes[next-1]
	}
	return w
}

// lastWrite returns the latest event before seq, or for 0 of all, that shows a file to be this trial's work. It
// reports false for a file that is as the workspace had it. What a hook rewrites or git brings back keeps its author,
// and anything else that git brings has none.
func (t *trace) lastWrite(name string, seq int) (evidence.Event, bool) {
	late := func(e evidence.Event) bool { return seq > 0 && e.Seq >= seq }
	versions, writes := slices.DeleteFunc(t.versions(name), late), slices.DeleteFunc(t.writesTo(name), late)
	own := slices.DeleteFunc(slices.Clone(writes), t.restores)
	origins, changed := make([]evidence.Event, len(versions)), false // none for the workspace's own
	for i := 1; i < len(versions); i++ {
		v, w := versions[i], writeOf(versions[i], writes)
		same := sameContent(v, versions[i-1])
		// A formatter may empty the file first.
		formatted := t.formats(w) && origins[i-1].Seq > 0 && (stands(versions[i-1]) || t.formats(writeOf(versions[i-1], writes)))
		switch changed = changed || !same; {
		case same, formatted:
			origins[i] = origins[i-1]
		case t.restores(w):
			if again := writeOf(v, own); origins[i-1].Seq == 0 && again.Seq > versions[i-1].Seq {
				origins[i-1] = again // which left it as it was
			}
			origins[i], origins[i].Role = v, ""
			for j, earlier := range versions[:i] {
				if sameContent(v, earlier) {
					origins[i] = origins[j]
				}
			}
		default:
			origins[i] = v
		}
	}
	switch {
	case changed:
		return origins[len(origins)-1], origins[len(origins)-1].Seq > 0
	case len(writes) > 0: // it was written again just as it was
		return writes[0], true
	}
	return evidence.Event{}, false
}

// lasting returns a watched file's versions, less the old ones that git brought and took away again, as in a stash.
func (t *trace) lasting(name string) (kept []evidence.Event) {
	all, writes, before := t.versions(name), t.writesTo(name), -1 // the index of the last that is kept for good
	for i, v := range all {
		switch {
		case before < 0 || !t.restores(writeOf(v, writes)) || stands(v) && !slices.ContainsFunc(all[:i], func(old evidence.Event) bool { return sameContent(v, old) }):
			before, kept = len(kept), append(kept, v)
		case sameContent(v, kept[before]):
			kept = kept[:before+1]
		default:
			kept = append(kept, v)
		}
	}
	return kept
}
