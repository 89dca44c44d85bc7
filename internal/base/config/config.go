// Package config fills the flags that a command line leaves out: from SVCMAP_* variables, and then from a YAML file.
package config

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	fileFlag = "config"
	// The annotations of flags.
	ownNote, holdsNote = "svcmap-own", "svcmap-holds"
)

// Install gives the command and all beneath it --config, and fills their flags before they run. Call it last.
func Install(root *cobra.Command) {
	path := root.PersistentFlags().String(fileFlag, "", "YAML `file` of flags; SVCMAP_* variables override it, and the command line both")
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		file, err := load(cmp.Or(*path, os.Getenv(variable(fileFlag))), root)
		if err != nil {
			return err
		}
		return fill(command, file)
	}
}

// Own marks a flag whose name means something else to another command. It is read only from the command's own section
// of the file, and from SVCMAP_COMMAND_FLAG.
func Own(flags *pflag.FlagSet, name string) { annotate(flags, name, ownNote, "") }

// Secret adds --NAME-file for each flag, which keeps its value out of the list of processes.
func Secret(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.String(name+"-file", "", "`file` that holds --"+name)
		annotate(flags, name+"-file", holdsNote, name)
	}
}

func annotate(flags *pflag.FlagSet, name, note, value string) {
	_ = flags.SetAnnotation(name, note, []string{value}) // it fails only for a flag that does not exist
}

// setting is the values for a flag, and where they were found.
type setting struct {
	values []string
	origin string
}

func fill(command *cobra.Command, file settings) error {
	flags := command.Flags()
	for _, find := range []func(*cobra.Command, *pflag.Flag) setting{fromEnvironment, file.find} {
		// Settled first, so that a secret and its file override each other as two spellings of one flag would.
		settled := settledFlags(flags)
		for _, flag := range list(flags) {
			if settled[flag.Name] {
				continue
			}
			if err := set(flags, flag, find(command, flag)); err != nil {
				return err
			}
		}
	}
	return readSecrets(flags)
}

func settledFlags(flags *pflag.FlagSet) map[string]bool {
	settled := map[string]bool{"help": true, fileFlag: true}
	flags.Visit(func(flag *pflag.Flag) {
		settled[flag.Name] = true
		settled[flag.Name+"-file"] = true
		for _, secret := range flag.Annotations[holdsNote] {
			settled[secret] = true
		}
	})
	return settled
}

func set(flags *pflag.FlagSet, flag *pflag.Flag, found setting) error {
	if len(found.values) > 1 && !repeatable(flag) {
		return fmt.Errorf("%s: takes one value, not a list", found.origin)
	}
	for _, value := range found.values {
		if flag.Value.Type() == "bool" {
			value = cmp.Or(map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}[strings.ToLower(value)], value)
		}
		if err := flags.Set(flag.Name, value); err != nil {
			return fmt.Errorf("%s: %w", found.origin, err)
		}
	}
	return nil
}

func fromEnvironment(command *cobra.Command, flag *pflag.Flag) setting {
	name := variable(flag.Name)
	if isOwn(flag) {
		name = variable(command.Name() + "-" + flag.Name)
	}
	return setting{values: valuesIn(os.Getenv(name), flag), origin: name}
}

// valuesIn takes a value from each line for a repeatable flag. URLs may also stand between spaces, which paths can hold.
func valuesIn(text string, flag *pflag.Flag) (values []string) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return nil
	case !repeatable(flag):
		return []string{text}
	case strings.Contains(text, "://"):
		return strings.Fields(text)
	}
	return strings.FieldsFunc(text, func(char rune) bool { return char == '\n' || char == '\r' })
}

func readSecrets(flags *pflag.FlagSet) error {
	for _, flag := range list(flags) {
		holds := flag.Annotations[holdsNote]
		path := flag.Value.String()
		if holds == nil || path == "" {
			continue
		}
		secret := flags.Lookup(holds[0])
		if secret.Changed {
			return fmt.Errorf("give --%s or --%s, not both", secret.Name, flag.Name)
		}
		text, err := readText(path)
		if err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
		values := valuesIn(string(text), secret)
		if len(values) == 0 {
			return fmt.Errorf("--%s: %s is empty", flag.Name, path)
		}
		if err := set(flags, secret, setting{values, path}); err != nil {
			return err
		}
	}
	return nil
}

func variable(flag string) string {
	return "SVCMAP_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func isOwn(flag *pflag.Flag) bool { return flag.Annotations[ownNote] != nil }

func repeatable(flag *pflag.Flag) bool {
	_, is := flag.Value.(pflag.SliceValue)
	return is
}

func list(flags *pflag.FlagSet) (all []*pflag.Flag) {
	flags.VisitAll(func(flag *pflag.Flag) { all = append(all, flag) })
	return all
}
