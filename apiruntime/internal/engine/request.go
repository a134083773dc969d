package engine

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

func (c *call) negotiate(query url.Values) error {
	offered := c.op.Formats
	if asked := query.Get(definition.FormatOption); c.format == "" && slices.Contains(offered, asked) && definition.Find(c.op.Options, definition.FormatOption) != nil {
		c.format = asked
	}
	if c.format == "" {
		c.format = format.Negotiate(c.accept(), offered)
	}
	if slices.Contains(offered, c.format) {
		return nil
	}
	c.format = ""
	return fault.NotAcceptable.New("none of the operation's formats is accepted").Mend("accept %s", mediaTypes(offered))
}

func mediaTypes(formats []string) string {
	var types []string
	for _, name := range formats {
		types = append(types, format.MediaTypes[name])
	}
	return strings.Join(types, " or ")
}

// read takes some parameters from the request. One that is empty is absent.
func (c *call) read(parameters []*definition.Parameter, query url.Values) (*value.Object, error) {
	values := value.Of()
	for _, p := range parameters {
		texts := query[p.Name]
		if p.InHeader() {
			texts = c.r.Header.Values(p.Name)
		}
		texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
		v, problem := p.Default, ""
		switch {
		case len(texts) > 1 && p.Type != definition.Array:
			problem = p.Name + " is given more than once"
		case len(texts) > 0:
			var f *fault.Fault
			if v, f = p.Check(p.FromText(strings.Join(texts, ",")), value.Step("", p.Name), false); f != nil {
				problem = f.Message
			}
		case v == nil && p.Required:
			problem = p.Name + " is missing"
		}
		if problem != "" {
			f := fault.BadParameter.New("%s", problem).At(p.At).For(p.Name)
			f.Status, f.Header = cmp.Or(p.Status, f.Status), p.InHeader()
			return nil, f
		}
		if v != nil {
			values.Set(p.Name, v)
		}
	}
	return values, nil
}

func (c *call) refuseUnknown(query url.Values) error {
	known := definition.Names(slices.DeleteFunc(slices.Concat(c.op.Parameters, c.op.Options), (*definition.Parameter).InHeader))
	for name := range query {
		if !slices.Contains(known, name) {
			return fault.UnknownName.New("there is no parameter %.80q", name).Choose(name, known).For(name)
		}
	}
	return nil
}

// receive reads the body before a transaction is opened, so that a slow client holds no connection.
func (c *call) receive() ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, int64(c.api.MaxBody)))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, fault.TooLarge.New("the body has more than %d bytes", c.api.MaxBody).At(c.api.At + "/maxBody")
	} else if err != nil {
		return nil, fault.BadBody.New("the body broke off")
	}
	return data, nil
}

func (c *call) bodyFormat() (string, error) {
	if c.local && c.r.Header.Get("Content-Type") == "" {
		return c.op.Formats[0], nil
	}
	if name := format.OfBody(c.r.Header.Get("Content-Type"), c.op.Formats); name != "" {
		return name, nil
	}
	return "", fault.BadMediaType.New("the body's Content-Type is not one that the operation takes").Mend("send %s", mediaTypes(c.op.Formats))
}

func (c *call) readInput(name string, data []byte) error {
	v, err := value.Parse(data)
	body, ok := v.(*value.Object)
	if err != nil {
		return fault.BadBody.New("the body is not JSON: %.200v", err)
	} else if !ok {
		return fault.BadBody.New("the body is %s", value.Kind(v))
	}
	input, f := format.ByName[name].Input(c.op, body, c.id)
	if f != nil {
		return f
	}
	if name == definition.JSONAPI {
		c.jsonapiBody = body
	}
	if c.input, f = definition.Members(definition.Rules(c.op.Input), input, "", c.api.Strict(), c.op.Name == definition.Update); f != nil {
		return f
	}
	return nil
}
