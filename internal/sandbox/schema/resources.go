package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	deploymentType = "Microsoft.Resources/deployments"
	tagsType       = "Microsoft.Resources/tags"
)

// Request checks the body of a PUT or PATCH to Resource Manager, and the template in any request to a deployment.
// Other requests describe no resource and have no findings.
func (t *Types) Request(method, rawURL string, body []byte) []Finding {
	u, err := url.Parse(rawURL)
	if err != nil {
		return []Finding{{Fault: Malformed, Detail: "the URL does not parse"}}
	}
	kind, name := typeOf(u.Path)
	deploys := strings.EqualFold(kind, deploymentType) && len(body) > 0
	if !deploys && method != http.MethodPut && method != http.MethodPatch {
		return nil
	}
	fields, err := decode(body)
	if err != nil {
		return []Finding{{Fault: Malformed, Detail: err.Error()}}
	}
	if deploys {
		return t.deployment("", fields)
	}
	w := walker{partial: method == http.MethodPatch}
	if w.partial && strings.EqualFold(kind, tagsType) {
		// The data describes PUT alone, and this PATCH has one field more.
		w.oneOf("operation", fields["operation"], []string{"Merge", "Replace", "Delete"})
		delete(fields, "operation")
	}
	return t.resource(w, "", kind, u.Query().Get("api-version"), name, fields)
}

// Template checks every resource of an ARM template, those of nested deployments too. An expression passes for any value.
func (t *Types) Template(template []byte) []Finding {
	fields, err := decode(template)
	if err != nil {
		return []Finding{{Fault: Malformed, Detail: err.Error()}}
	}
	return t.template("", fields)
}

func (t *Types) deployment(path string, fields map[string]any) []Finding {
	properties, _ := fields["properties"].(map[string]any)
	template, _ := properties["template"].(map[string]any)
	return t.template(join(path, "properties.template"), template)
}

func (t *Types) template(path string, template map[string]any) (findings []Finding) {
	path = join(path, "resources")
	switch resources := template["resources"].(type) {
	case []any:
		for i, resource := range resources {
			findings = append(findings, t.declared(fmt.Sprintf("%s[%d]", path, i), resource)...)
		}
	case map[string]any:
		for _, symbol := range slices.Sorted(maps.Keys(resources)) {
			findings = append(findings, t.declared(join(path, symbol), resources[symbol])...)
		}
	default:
		return []Finding{{Missing, path, "a template lists its resources"}}
	}
	return findings
}

// declared checks one resource of a template.
func (t *Types) declared(path string, resource any) []Finding {
	fields, _ := resource.(map[string]any)
	kind, _ := fields["type"].(string)
	version, _ := fields["apiVersion"].(string)
	name, _ := fields["name"].(string)
	if kind == "" || version == "" || name == "" {
		return []Finding{{Missing, path, "a resource has a type, an apiVersion and a name"}}
	}
	if strings.EqualFold(kind, deploymentType) {
		return t.deployment(path, fields)
	}
	if !isExpression(name) {
		if got, want := strings.Count(name, "/")+1, strings.Count(kind, "/"); got != want {
			return []Finding{{BadValue, join(path, "name"), fmt.Sprintf("has %d segments, and %s takes %d", got, kind, want)}}
		}
		name = name[strings.LastIndex(name, "/")+1:]
	}
	for _, keyword := range []string{"comments", "condition", "copy", "dependsOn", "metadata", "scope"} {
		delete(fields, keyword)
	}
	return t.resource(walker{expressions: true}, path, kind, version, name, fields)
}

func (t *Types) resource(w walker, path, kind, version, name string, fields map[string]any) []Finding {
	found, ok := t.lookup(kind, version)
	if !ok {
		return []Finding{{UnknownType, path, fmt.Sprintf("no data for a write of %s@%s", kind, version)}}
	}
	// These come from the URL, whatever the body says.
	fields["name"] = name
	for _, key := range []string{"id", "type", "apiVersion"} {
		delete(fields, key)
	}
	w.file = found.file
	w.value(path, found.body, fields)
	return w.findings
}

// typeOf is the type and last name in a resource's path. An extension, such as a role assignment, has its own type, not its scope's.
func typeOf(path string) (kind, name string) {
	segments := strings.Split(strings.Trim(path, "/"), "/")
	kind = "Microsoft.Resources"
	for i := 0; i+1 < len(segments); i += 2 {
		switch key := segments[i]; {
		case strings.EqualFold(key, "providers"):
			kind = segments[i+1]
		case !strings.EqualFold(key, "subscriptions"):
			kind, name = kind+"/"+key, segments[i+1]
		}
	}
	return kind, name
}

func decode(data []byte) (map[string]any, error) {
	if !json.Valid(data) {
		return nil, fmt.Errorf("%d bytes that are not JSON", len(data))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	fields := map[string]any{}
	if err := decoder.Decode(&fields); err != nil || fields == nil {
		return nil, fmt.Errorf("%d bytes of JSON that are not an object", len(data))
	}
	return fields, nil
}
