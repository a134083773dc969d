package trial

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/replay"
	"github.com/ablate/ablate/internal/wire"
)

// A departure is why a trial cannot follow its recording. From there on the recorded replies would answer something
// that the model was never asked, so the trial is not graded.
type departure struct{ error }

// rewind gives an access routes to the recording of this trial. halt is told if the trial leaves it.
func (a *attempt) rewind(access *Access, adapter agent.Adapter, halt func(*gateway.Stop)) (*replay.Player, error) {
	recording, err := a.Recording(a.Slot)
	switch {
	case err != nil:
		return nil, departure{err}
	case recording == nil:
		return nil, departure{errors.New("the run has no recording of this trial")}
	case !recording.Gradable():
		return nil, departure{fmt.Errorf("its recording is of an error: %s", recording.Detail)}
	}
	var exchanges []*wire.Exchange
	if err := recording.Exchanges(func(x *wire.Exchange) {
		exchanges, access.Protocol = append(exchanges, x), cmp.Or(access.Protocol, x.Protocol)
	}); err != nil {
		return nil, departure{err}
	}
	restore := func(data []byte) []byte {
		if text, err := a.Secrets.Restore(string(data), recording.Restore); err == nil {
			return []byte(text)
		}
		return data // if that matters, the trial departs
	}
	player := replay.New(exchanges, a.Secrets.Fork().Bytes, restore, func(d replay.Departure) {
		if d.Kind == replay.NoReplyLeft && recording.Reason == evidence.ReasonTimeout {
			halt(&gateway.Stop{Kind: gateway.Limit, Reason: recording.Reason, Err: errors.New(recording.Detail)})
			return
		}
		a.departed.Store(&departure{fmt.Errorf("it departs from its recording: %s", d)})
		halt(&gateway.Stop{Kind: gateway.Fault, Reason: evidence.ReasonDeparted, Err: a.departed.Load()})
	})
	access.Protocol = cmp.Or(access.Protocol, adapter.Protocols[0])
	for _, protocol := range adapter.Protocols {
		access.Routes = append(access.Routes, gateway.Route{Protocol: protocol, Handler: player, Name: "the recording", Subscription: recording.Conditions.Auth != ""})
	}
	return player, nil
}
