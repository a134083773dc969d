package tree

import (
	"errors"
	"os"
	"time"

	"github.com/ablate/ablate/internal/tree/gitindex"
)

const (
	gitIndex    = ".git/index"
	maxGitIndex = 256 << 20
)

// A blob is git's name for a file's content, or zero if git must look for itself.
type blob = gitindex.Name

// readTracked returns the index of a git repository at the top of the folder. It has no entries if it cannot be
// parsed, and then git is only slower. Unless it is nil it must be refreshed, since reading it has moved its time of access.
func (l *laid) readTracked(root *os.Root) *gitindex.File {
	if n := l.image.nodes[l.image.at[gitIndex]]; n.Kind != File || n.Mode&0o200 == 0 || n.Size > maxGitIndex {
		return nil
	}
	data, _ := root.ReadFile(gitIndex) // a part of one does not parse
	if index, ok := gitindex.Parse(data); ok {
		return index
	}
	return &gitindex.File{}
}

// refresh brings up to date the inodes and times that the index records. No copy shares those, so that the first git
// command would read every file. It vouches for the files that have the content that the index names, and leaves git to
// look at the others. That is no change to the tree: the index keeps the image's stamp for as long as it is untouched.
func (l *laid) refresh(root *os.Root, index *gitindex.File, owner Owner) error {
	self := l.image.at[gitIndex]
	written, now := l.marks[self].modified, l.marks[self].changed
	oldest := now
	for _, e := range index.Entries {
		var stat gitindex.Stat
		if i := l.image.at[e.Path]; l.blobs[i] == e.Blob && e.Blob != (blob{}) {
			k := l.marks[i]
			stat = gitindex.Stat{Changed: k.changed, Modified: k.modified, Inode: k.inode, Size: k.size, User: owner.User, Group: owner.Group}
			oldest = min(oldest, k.modified)
		}
		index.Set(e, stat)
	}
	// Git distrusts a file that is no older than the index, as all are when a whole repository was given one date.
	if after := oldest + int64(time.Second); after < now-int64(time.Minute) {
		written = max(written, after)
	}
	dir, err := root.Open(".git")
	if err != nil {
		return err
	}
	defer dir.Close()
	if len(index.Entries) > 0 {
		file, err := root.OpenFile(gitIndex, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = file.Write(index.Bytes())
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return l.setTimes(int(dir.Fd()), self, time.Unix(0, written))
}
