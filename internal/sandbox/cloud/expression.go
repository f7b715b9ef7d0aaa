package cloud

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// unknown stands for a template value that is settled only at deployment.
const unknown = "[unknown]"

// scope is where a template's expressions are evaluated.
type scope struct {
	at         path // a subscription or a group
	location   string
	parameters Doc
	variables  Doc
	depth      int // of variables that refer to variables
	err        *Error
}

func (s *scope) fail(format string, args ...any) any {
	s.err = cmp.Or(s.err, invalidTemplate(format, args...))
	return unknown
}

func invalidTemplate(format string, args ...any) *Error {
	return refuse(400, "InvalidTemplate", "Deployment template validation failed: "+format, args...)
}

// evaluate returns a copy of value with its expressions replaced.
func (s *scope) evaluate(value any) any {
	switch v := value.(type) {
	case obj:
		result := obj{}
		for name, item := range v {
			result[fmt.Sprint(s.evaluate(name))] = s.evaluate(item)
		}
		return result
	case []any:
		result := make([]any, len(v))
		for i, item := range v {
			result[i] = s.evaluate(item)
		}
		return result
	case string:
		if !strings.HasPrefix(v, "[") || !strings.HasSuffix(v, "]") {
			return v
		}
		if strings.HasPrefix(v, "[[") {
			return v[1:]
		}
		p := parser{scope: s, rest: v[1 : len(v)-1]}
		result := p.expression()
		if p.broken || strings.TrimSpace(p.rest) != "" {
			return s.fail("Unable to parse language expression '%s'.", v)
		}
		return result
	}
	return value
}

// parser reads and evaluates one expression.
type parser struct {
	*scope
	rest   string
	broken bool
}

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *parser) expect(token string) { p.broken = !p.take(token) || p.broken }

func (p *parser) word() string {
	end := strings.IndexAny(p.rest+" ", " ()[],.'")
	word := p.rest[:end]
	p.rest, p.broken = p.rest[end:], p.broken || word == ""
	return word
}

func (p *parser) expression() any {
	if p.take("'") {
		return p.text()
	}
	name := p.word()
	if n, err := strconv.Atoi(name); err == nil {
		return float64(n)
	}
	var args []any
	for p.expect("("); !p.broken && !p.take(")"); {
		if args != nil {
			p.expect(",")
		}
		args = append(args, p.expression())
	}
	value := p.call(fold(name), args)
	for !p.broken {
		switch {
		case p.take("."):
			value = member(value, p.word())
		case p.take("["):
			value = member(value, p.expression())
			p.expect("]")
		default:
			return value
		}
	}
	return unknown
}

// text reads the rest of a quoted string, in which two quotes stand for one.
func (p *parser) text() string {
	text, rest, closed := strings.Cut(p.rest, "'")
	p.rest, p.broken = rest, p.broken || !closed
	if strings.HasPrefix(rest, "'") {
		p.rest = rest[1:]
		return text + "'" + p.text()
	}
	return text
}

func member(value, key any) any {
	if name, isName := key.(string); isName && keyIn(asDoc(value), name) != "" {
		return asDoc(value)[keyIn(asDoc(value), name)]
	}
	list, _ := value.([]any)
	if i, isIndex := key.(float64); isIndex && i >= 0 && int(i) < len(list) {
		return list[int(i)]
	}
	return unknown
}

// call evaluates the functions that decide names and IDs. Others, reference among them, are unknown.
func (s *scope) call(name string, args []any) any {
	if slices.Contains(args, any(unknown)) {
		return unknown
	}
	texts := make([]string, max(1, len(args)))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	switch name {
	case "parameters":
		if key := keyIn(s.parameters, texts[0]); key != "" {
			return cloneValue(s.parameters[key])
		}
		return s.fail("The template parameter '%s' is not found.", texts[0])
	case "variables":
		return s.variable(texts[0])
	case "true", "false":
		return name == "true"
	case "concat":
		return strings.Join(texts, "")
	case "format":
		pairs := []string{"{{", "{", "}}", "}"}
		for i, text := range texts[1:] {
			pairs = append(pairs, "{"+strconv.Itoa(i)+"}", text)
		}
		return strings.NewReplacer(pairs...).Replace(texts[0])
	case "tolower":
		return fold(texts[0])
	case "guid":
		return uuid.NewSHA1(uuid.Nil, []byte(strings.Join(texts, "-"))).String()
	case "subscription":
		return obj{"id": s.at.subscriptionID(), "subscriptionId": s.at.subscription, "tenantId": TenantID}
	case "resourcegroup":
		return obj{"id": s.at.groupID(), "name": s.at.group, "location": s.location}
	}
	return unknown
}

func (s *scope) variable(name string) any {
	key := keyIn(s.variables, name)
	if key == "" || s.depth > len(s.variables) || s.err != nil {
		return s.fail("The template variable '%s' is not found, or refers to itself.", name)
	}
	s.depth++
	defer func() { s.depth-- }()
	return s.evaluate(s.variables[key])
}
