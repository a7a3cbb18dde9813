package train

import (
	"fmt"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"sulcus/internal/yamlfile"
	"sulcus/model"
)

// ReadConfigFile reads a YAML file of settings, by their flags' names, and the words for the model's card under "card".
func ReadConfigFile(path string) (Settings, model.Card, error) {
	settings, card := Settings{}, model.Card{}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, card, err
	}
	bodies, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, card, err
	}
	for _, body := range bodies {
		mapping, ok := body.(*ast.MappingNode)
		if !ok {
			return nil, card, fmt.Errorf("%s: a config file holds lines such as \"epochs: 20\"", path)
		}
		for _, pair := range mapping.Values {
			key := strings.ReplaceAll(strings.ToLower(pair.Key.GetToken().Value), "_", "-")
			if _, repeated := settings[key]; repeated {
				err = fmt.Errorf("%s is set twice", key)
			} else if key == "card" {
				err = yaml.NodeToValue(pair.Value, &card, yaml.Strict())
			} else if settings[key], err = settingText(key, pair.Value); err == nil {
				err = checkAlone(key, settings[key])
			}
			if err != nil {
				return nil, card, fmt.Errorf("%s, line %d: %s", path, pair.Key.GetToken().Position.Line, yaml.FormatError(err, false, false))
			}
		}
	}
	return settings, card, nil
}

// checkAlone reports what is wrong with a setting whatever the others are.
func checkAlone(key, value string) error {
	others := Settings{"arch": "cnn5", "folds": "100", "validation": "0.01", "test": "0"}
	if key == "from" || key == "freeze" {
		others = Settings{"from": "any"}
	}
	_, err := others.With(Settings{key: value}).Resolve()
	return err
}

// settingText gives a value as it would be typed after a flag.
func settingText(key string, value ast.Node) (string, error) {
	switch node := value.(type) {
	case *ast.NullNode:
		return "", fmt.Errorf("%s has no value", key)
	case *ast.SequenceNode:
		if len(node.Values) == 0 {
			return "", fmt.Errorf("%s is an empty list; for no augmentation, write \"augment: 0\"", key)
		}
		var items []string
		err := yaml.NodeToValue(node, &items)
		return strings.Join(items, ","), err
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return node.GetToken().Value, nil
	}
	return "", fmt.Errorf("%s takes one plain value", key)
}
