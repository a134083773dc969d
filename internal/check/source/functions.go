package source

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"strings"
)

func goFunctions(f *File) ([]Function, bool) {
	file, err := parser.ParseFile(gotoken.NewFileSet(), "", f.text, parser.SkipObjectResolution)
	if err != nil {
		return nil, false
	}
	functions, within := []Function{nil}, []int{0} // for each node that is open, its function
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil {
			within = within[:len(within)-1]
			return false
		}
		in, at := within[len(within)-1], gotoken.NoPos
		switch n := node.(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			in, at, functions = len(functions), n.Pos(), append(functions, nil)
		case *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt:
			at = n.Pos()
		case *ast.CaseClause:
			if n.List != nil {
				at = n.Pos()
			}
		case *ast.CommClause:
			if n.Comm != nil {
				at = n.Pos()
			}
		case *ast.BinaryExpr:
			if n.Op == gotoken.LAND || n.Op == gotoken.LOR {
				at = n.OpPos
			}
		}
		if within = append(within, in); at.IsValid() {
			functions[in] = append(functions[in], f.Line(int(at-file.FileStart)))
		}
		return true
	})
	return functions, true
}

func pythonFunctions(f *File) ([]Function, bool) {
	type scope struct{ indent, function int }
	functions, scopes := []Function{nil}, []scope{{indent: -1}}
	depth, indent, first, arm := 0, 0, 0, false // of brackets; and of the statement in hand
	for c := f.cursor(); c.i < len(c.code); c.i++ {
		if line := c.here(); c.i == 0 || depth <= 0 && !c.is(-1, `\`) && line > f.Line(int(c.token(-1).to)-1) {
			indent, first, depth = int(c.token(0).from)-f.starts[line], c.i, 0
			for scopes[len(scopes)-1].indent >= indent {
				scopes = scopes[:len(scopes)-1]
			}
			// Case is also a name, but a statement that starts with one has no colon outside brackets.
			arm = c.is(0, "case") && !c.is(1, "_", ":", "=", ".", ",")
		}
		counts := false
		switch c.at(0) {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		case ":":
			if counts = arm && depth == 0; counts {
				arm = false
			}
		case "def":
			if counts = c.i-first <= 1; counts {
				scopes, functions = append(scopes, scope{indent, len(functions)}), append(functions, nil)
			}
		case "if", "elif", "for", "while", "except", "and", "or":
			counts = true
		}
		if in := scopes[len(scopes)-1].function; counts {
			functions[in] = append(functions[in], c.here())
		}
	}
	return functions, true
}

// A meaning is what a token adds to complexity.
type meaning int

const (
	nothing meaning = iota
	branch
	header // the next block at this depth is a function's body
)

const deepest = 1000

// A frame is an open bracket.
type frame struct {
	bracket  string
	at       int // among the tokens
	function int
	keyword  string // enum or match, for the block of one
	// What the next block in it will be.
	header  int // a function's line, from 1
	pending string
}

// A rule reads the token at the cursor. That stands in a frame, and where it is a bracket, has just closed another.
type rule func(c *cursor, in, closed frame) meaning

// braced finds the functions of a language whose blocks stand in braces.
func braced(read rule) func(*File) ([]Function, bool) {
	return func(f *File) ([]Function, bool) {
		functions, frames := []Function{nil}, []frame{{}}
		for c := f.cursor(); c.i < len(c.code); c.i++ {
			var closed frame
			if last := len(frames) - 1; last > 0 && c.is(0, ")", "]", "}") {
				closed, frames = frames[last], frames[:last]
			}
			in := &frames[len(frames)-1]
			switch read(c, *in, closed) {
			case branch:
				functions[in.function] = append(functions[in.function], c.here())
			case header:
				in.header = c.here() + 1
			}
			switch text := c.at(0); text {
			case "enum", "match":
				in.pending = text
			case ";":
				in.header, in.pending = 0, ""
			case "(", "[", "{":
				opened := frame{bracket: text, at: c.i, function: in.function}
				// After these signs, a brace starts a type.
				if text == "{" && !c.is(-1, ":", "<", "|", "&") {
					if opened.keyword = in.pending; in.header > 0 {
						opened.function, functions = len(functions), append(functions, Function{in.header - 1})
					}
					in.header, in.pending = 0, ""
				}
				if frames = append(frames, opened); len(frames) > deepest {
					return nil, false
				}
			}
		}
		return functions, true
	}
}

func scriptRule(c *cursor, in, closed frame) meaning {
	switch isName := c.is(-1, ".", "?.") || c.is(1, ":", "=", ","); {
	case c.is(0, "if", "while", "for", "catch") && !isName && c.is(1, "(", "{", "await"),
		c.is(0, "case") && !isName && !c.is(1, "?"),
		c.is(0, "&&", "||", "??"),
		c.is(0, "?") && !c.is(1, ":", ")", ",", "=", ";", "]") && (!c.is(1, "(", "<") || c.token(-1).to < c.token(0).from):
		return branch
	case c.is(0, "function") && !isName, c.is(0, "=>") && c.is(1, "{"):
		return header
	case closed.bracket == "(" && in.bracket == "{" && c.is(1, "{", ":") && isMethod(c, closed.at-c.i-1):
		return header
	}
	return nothing
}

// isMethod reports whether the token n places on, which stands before some parentheses, ends the name of a method.
func isMethod(c *cursor, n int) bool {
	if c.is(n, ">", "]") { // of type parameters, or a computed name
		return c.is(1, "{") || c.is(n, ">")
	}
	return c.token(n).kind == word && !c.is(n, "if", "for", "while", "switch", "catch", "with", "await", "function") &&
		(c.is(n-1, "{", "}", ";", ",", ")", "]", "*", "#") || c.token(n-1).kind != sign && !c.is(n-1, "case", "new", "await", "extends", "typeof"))
}

func rustRule(c *cursor, _, _ frame) meaning {
	switch c.at(0) {
	case "if", "while":
		return branch
	case "in": // for also names a trait's type
		return when(!c.is(-1, "("), branch)
	case "&&", "||": // or else a reference, or a closure
		return when(c.is(-1, ")", "]", "}", "?") || c.token(-1).kind != sign && !c.is(-1, "move", "return", "in", "mut", "async"), branch)
	case "?":
		return when(!c.is(1, "Sized"), branch)
	case "?.":
		return branch
	case "=>":
		return when(!c.is(-1, "_"), branch)
	case "fn":
		return when(c.token(1).kind == word, header)
	}
	return nothing
}

func phpRule(c *cursor, in, _ frame) meaning {
	if c.is(-1, "->", "?->", "::", "function", "const") {
		return nothing
	}
	switch strings.ToLower(c.at(0)) {
	case "if", "elseif", "for", "foreach", "while", "catch", "&&", "||", "and", "or", "??":
		return branch
	case "case":
		return when(in.keyword != "enum", branch)
	case "=>":
		return when(in.keyword == "match" && !c.is(-1, "default"), branch)
	case "?": // or else a type that may be null, whose name touches it
		touches := c.token(0).to == c.token(1).from && !strings.HasPrefix(c.at(1), "$") && (c.token(1).kind == word || c.is(1, `\`))
		return when(!touches || c.token(-1).to == c.token(0).from && !c.is(-1, "(", ",", ":"), branch)
	case "function":
		return when(!c.is(-1, "use"), header)
	}
	return nothing
}

func when(so bool, m meaning) meaning {
	if so {
		return m
	}
	return nothing
}
