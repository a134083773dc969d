package tree

// ForAnySize makes the spares serve small images too.
func (p *Spares) ForAnySize() *Spares {
	p.least = 1
	return p
}

// Refilled reports whether the folder came from a spare, rather than from a plain copy.
func (f *Folder) Refilled() bool { return f.laid != nil }
