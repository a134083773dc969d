package gateway

import (
	"sync"
	"time"
)

// A clock measures the time that is the agent's own.
type clock struct {
	limit  time.Duration // zero is none
	expire func()        // called, without the lock, when the limit is reached

	mu       sync.Mutex
	started  time.Time
	ended    time.Time
	pauses   int // in progress
	pausedAt time.Time
	off      time.Duration // paused or given back, before pausedAt
	alarm    *time.Timer
}

func (c *clock) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started.IsZero() {
		c.started = time.Now()
		c.arm()
	}
}

func (c *clock) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.IsZero() {
		c.ended = time.Now()
		c.arm()
	}
}

func (c *clock) elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	on, _ := c.read()
	return on
}

func (c *clock) waited() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, off := c.read()
	return off
}

// pause stops the clock until every pause has been resumed.
func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.pausedAt = c.now()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pauses--; c.pauses == 0 {
			c.off += c.now().Sub(c.pausedAt)
			c.arm()
		}
	}
}

// rewind sets the clock back to an earlier reading, and says by how much. Going back to a reading, and not by a
// duration, keeps two faults at the same time from both giving back the same seconds.
func (c *clock) rewind(to time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	on, _ := c.read()
	if on <= to || !c.ended.IsZero() {
		return 0
	}
	c.off += on - to
	return on - to
}

func (c *clock) now() time.Time {
	if c.ended.IsZero() {
		return time.Now()
	}
	return c.ended
}

func (c *clock) read() (on, off time.Duration) {
	if c.started.IsZero() {
		return 0, 0
	}
	now := c.now()
	off = c.off
	if c.pauses > 0 {
		off += now.Sub(c.pausedAt)
	}
	return now.Sub(c.started) - off, off
}

// arm sets the alarm for the earliest moment at which the limit can come.
func (c *clock) arm() {
	if c.alarm != nil {
		c.alarm.Stop()
	}
	if c.limit > 0 && c.pauses == 0 && c.ended.IsZero() {
		on, _ := c.read()
		c.alarm = time.AfterFunc(c.limit-on, c.ring)
	}
}

func (c *clock) ring() {
	c.mu.Lock()
	on, _ := c.read()
	due := on >= c.limit && c.ended.IsZero()
	if !due {
		c.arm()
	}
	c.mu.Unlock()
	if due {
		c.expire()
	}
}
