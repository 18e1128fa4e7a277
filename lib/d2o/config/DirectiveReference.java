package d2o.config;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;

/** Writes the reference page of the directives from their declarations. */
public final class DirectiveReference {
    private static final String INTRODUCTION = """
            # Directives

            <!-- Generated from the declarations: mvn test -Dtest=ManualTest -Dd2o.writeManual -->

            [Configuration](configuration.md) explains the levels, the order in which directives apply, and the YAML.
            """;

    private DirectiveReference() {}

    public static String of(List<Feature> features) {
        List<Feature> sections = features.stream()
                .filter(feature -> !feature.directives().isEmpty())
                .toList();
        StringBuilder page = new StringBuilder(INTRODUCTION).append('\n');
        sections.forEach(section -> page.append("- [%s](#%s)\n".formatted(section.title(), anchor(section.title()))));
        for (Feature section : sections) {
            page.append("\n## ").append(section.title()).append('\n');
            section.directives().forEach(directive -> page.append(entry(directive)));
        }
        return page.toString();
    }

    private static String entry(Directive directive) {
        String levels = directive.levels().stream()
                .map(level -> level.name().toLowerCase(Locale.ROOT))
                .collect(joining(", "));
        String aliases = directive.names().stream()
                .skip(1)
                .map(name -> " Also spelt `" + name + "`.")
                .collect(joining());
        String example = directive.example().isEmpty()
                ? ""
                : "\n```yaml\n" + directive.example().strip() + "\n```\n";
        return "\n### `%s`\n\n%s\n\nLevel%s: %s.%s\n%s"
                .formatted(
                        directive.name(),
                        directive.doc().strip(),
                        directive.levels().size() > 1 ? "s" : "",
                        levels,
                        aliases,
                        example);
    }

    private static String anchor(String title) {
        return title.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9_ -]", "").replace(' ', '-');
    }
}
