// Package temporal is a fleet's queue on Temporal. Each call is a workflow of its own with one activity, so no history
// grows with the size of a run.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ablate/ablate/internal/fleet"
	"github.com/ablate/ablate/internal/hint"
)

// The names under which Temporal knows the code. A change to the workflow's steps needs a new one.
const (
	workflowName = "ablate-call-v1"
	activityName = "ablate-answer-v1"
)

const (
	dialWait = 5 * time.Second
	forever  = 365 * 24 * time.Hour
)

type queue struct {
	fleet.Address
	client client.Client
	// Every process advances the workflows, so that a call ends although the other side has gone.
	decider worker.Worker
}

// Dial connects to Temporal.
func Dial(ctx context.Context, address fleet.Address) (fleet.Queue, error) {
	q := &queue{Address: address}
	options := client.Options{
		HostPort: q.HostPort, Namespace: q.Namespace, Identity: q.Identity, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{TLS: q.TLS}, WorkerHeartbeatInterval: -1, DisableWorkerEnvironmentInfo: true,
	}
	if q.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(q.APIKey)
	}
	limited, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	var err error
	if q.client, err = client.DialContext(limited, options); err != nil {
		return nil, q.failed(ctx, err)
	}
	if _, err = q.client.WorkflowService().DescribeNamespace(limited, &workflowservice.DescribeNamespaceRequest{Namespace: q.Namespace}); err == nil {
		worker.SetStickyWorkflowCacheSize(0) // or a workflow would wait for a process that has died
		q.decider = worker.New(q.client, q.Queue, worker.Options{LocalActivityWorkerOnly: true, MaxConcurrentWorkflowTaskPollers: 4, WorkerStopTimeout: time.Second})
		q.decider.RegisterWorkflowWithOptions(relay, workflow.RegisterOptions{Name: workflowName})
		err = q.decider.Start()
	}
	if err != nil {
		q.client.Close()
		return nil, q.failed(ctx, err)
	}
	return q, nil
}

func (q *queue) Close() {
	q.decider.Stop()
	q.client.Close()
}

// failed names the server in an error of its own.
func (q *queue) failed(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case is[*serviceerror.NamespaceNotFound](err):
		return hint.With(fmt.Errorf("there is no namespace %s in Temporal at %s", q.Namespace, q.HostPort), "name another with --namespace, or make it with `temporal operator namespace create`")
	}
	return hint.With(fmt.Errorf("cannot use Temporal at %s: %s", q.HostPort, err.Error()), "see that it runs, and check --temporal, the --tls flags and TEMPORAL_API_KEY")
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (q *queue) taskQueue(lane string) string { return q.Queue + "/" + lane }

// relay is the workflow. Its call's lane is the whole name of a task queue.
func relay(ctx workflow.Context, call fleet.Call) (result string, _ error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: call.Lane, StartToCloseTimeout: forever, HeartbeatTimeout: call.Silence, WaitForCancellation: true, DisableEagerExecution: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 2 * time.Second, MaximumAttempts: int32(call.Attempts)},
	})
	err := workflow.ExecuteActivity(ctx, activityName, call.Input).Get(ctx, &result)
	return result, err
}

func workflowID(call string) string { return "ablate-" + call }

func (q *queue) Start(ctx context.Context, call fleet.Call) error {
	limited, cancel := context.WithTimeout(ctx, q.Patience)
	defer cancel()
	call.Lane = q.taskQueue(call.Lane)
	_, err := q.client.ExecuteWorkflow(limited, client.StartWorkflowOptions{
		ID: workflowID(call.ID), TaskQueue: q.Queue, WorkflowExecutionTimeout: call.Lifetime, WorkflowTaskTimeout: 5 * time.Second,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}, workflowName, call)
	return q.failed(ctx, err)
}

func (q *queue) Wait(ctx context.Context, id string) (result string, err error) {
	for seen := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		// Left to itself, a long poll waits for a dead server without end.
		limited, cancel := context.WithTimeout(ctx, max(q.Patience/2, 3*time.Second))
		err = q.client.GetWorkflow(limited, workflowID(id), "").Get(limited, &result)
		cancel()
		switch {
		case err == nil || ctx.Err() != nil:
			return result, q.failed(ctx, err)
		case is[*serviceerror.NotFound](err):
			return "", fmt.Errorf("%w: Temporal at %s does not know the call", fleet.ErrNoResult, q.HostPort)
		case is[*temporal.WorkflowExecutionError](err):
			return "", fmt.Errorf("%w: %s", fleet.ErrNoResult, reason(err))
		}
		limited, cancel = context.WithTimeout(ctx, q.Patience/2)
		_, err = q.client.DescribeWorkflow(limited, workflowID(id), "")
		if cancel(); err == nil {
			seen = time.Now()
		} else if time.Since(seen) >= q.Patience {
			return "", q.failed(ctx, err)
		}
	}
}

func reason(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	switch {
	case temporal.IsTimeoutError(err):
		return "its heartbeats stopped"
	case temporal.IsCanceledError(err):
		return "it was cancelled"
	}
	return "it was ended in Temporal"
}

func (q *queue) Cancel(ctx context.Context, id string) error {
	return q.failed(ctx, q.client.CancelWorkflow(ctx, workflowID(id), ""))
}

func (q *queue) Servers(ctx context.Context, lane string) (int, error) {
	limited, cancel := context.WithTimeout(ctx, q.Patience)
	defer cancel()
	described, err := q.client.DescribeTaskQueue(limited, q.taskQueue(lane), enums.TASK_QUEUE_TYPE_ACTIVITY)
	return len(described.GetPollers()), q.failed(ctx, err)
}

func (q *queue) Serve(lane string, slots int, handle fleet.Handler) (func(), error) {
	w := worker.New(q.client, q.taskQueue(lane), worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: slots, MaxConcurrentActivityTaskPollers: min(slots, 4), WorkerStopTimeout: forever,
	})
	w.RegisterActivityWithOptions(func(ctx context.Context, input string) (string, error) {
		return q.answer(activity.GetInfo(ctx), input, handle)
	}, activity.RegisterOptions{Name: activityName})
	if err := w.Start(); err != nil {
		return nil, q.failed(context.Background(), err)
	}
	return w.Stop, nil
}

// answer runs a handler under heartbeats. They are its own and not the SDK's, which are held back and tell nothing to
// the one who sends them.
func (q *queue) answer(info activity.Info, input string, handle fleet.Handler) (string, error) {
	running, ended := context.WithCancel(context.Background())
	defer ended()
	wanted, giveUp := context.WithCancel(running)
	defer giveUp()
	beat := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, info.HeartbeatTimeout/2)
		defer cancel()
		err := q.client.RecordActivityHeartbeat(ctx, info.TaskToken)
		if temporal.IsCanceledError(err) || is[*serviceerror.NotFound](err) {
			giveUp()
		}
		return err
	}
	go func() {
		for range time.Tick(min(info.HeartbeatTimeout/5, 3*time.Second)) {
			if running.Err() != nil {
				return
			}
			_ = beat(running) // the next may get through
		}
	}()
	result, err := handle(wanted, input, func(ctx context.Context) bool {
		for beat(ctx) != nil {
			select {
			case <-ctx.Done():
				return false
			case <-wanted.Done():
				return false
			case <-time.After(time.Second):
			}
		}
		return true
	})
	if err != nil {
		return "", temporal.NewApplicationError(err.Error(), "")
	}
	return result, nil
}
