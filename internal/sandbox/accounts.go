package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/tree"
)

// An account is a user of an image.
type account struct {
	supervisor.User
	name, home string
}

// account returns a user of the image. A HOME among the image's variables is every user's.
func (c *containers) account(ctx context.Context, user string) (account, error) {
	a, err := c.lookUp(ctx, user)
	for _, entry := range c.image.Config.Env {
		if home, ok := strings.CutPrefix(entry, "HOME="); ok && path.IsAbs(home) {
			a.home = path.Clean(home)
		}
	}
	return a, err
}

// lookUp takes a user as a Dockerfile does: a name or a number, perhaps with a group after a colon.
func (c *containers) lookUp(ctx context.Context, user string) (account, error) {
	if user == FromImage {
		user = cmp.Or(c.image.Config.User, "root")
	}
	if user == "root" || user == "0" {
		return account{name: "root", home: "/root"}, nil
	}
	tables, err := c.tables(ctx)
	name, group, hasGroup := strings.Cut(user, ":")
	number := func(text string) uint32 { n, _ := strconv.ParseUint(text, 10, 32); return uint32(n) }
	a, known := account{supervisor.User{ID: number(name)}, view.User, "/"}, number(name) > 0 || name == "0"
	if i := slices.IndexFunc(tables["passwd"], func(row []string) bool { return len(row) > 5 && (row[0] == name || row[2] == name) }); i >= 0 {
		row := tables["passwd"][i]
		a, known = account{supervisor.User{ID: number(row[2]), Group: number(row[3])}, row[0], path.Join("/", row[5])}, true
	}
	if hasGroup {
		a.Group = number(group)
	}
	for _, row := range tables["group"] {
		if len(row) > 3 && row[0] == group {
			a.Group = number(row[2])
		} else if len(row) > 3 && slices.Contains(strings.Split(row[3], ","), a.name) {
			a.Groups = append(a.Groups, number(row[2]))
		}
	}
	if err == nil && !known {
		err = hint.With(fmt.Errorf("the image has no user %s", name), "add it in the Dockerfile, or give a number")
	}
	return a, err
}

// tables returns the rows of the image's passwd and group.
func (c *containers) tables(ctx context.Context) (map[string][][]string, error) {
	if known := c.accounts.Load(); known != nil {
		return *known, nil
	}
	tables := map[string][][]string{}
	for e, err := range c.Files(ctx, "/etc") {
		var text strings.Builder
		if err == nil && e.Kind == tree.File && (e.Path == "passwd" || e.Path == "group") {
			err = e.WriteTo(&text)
		}
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(text.String()) {
			tables[e.Path] = append(tables[e.Path], strings.Split(strings.TrimSpace(line), ":"))
		}
	}
	c.accounts.Store(&tables)
	return tables, nil
}
