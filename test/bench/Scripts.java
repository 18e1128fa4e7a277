package bench;

import d2o.testing.Launcher;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Scripts as people write them, from {@code test/resources/bench}, each with the targets that browsers ask it for. */
public enum Scripts {
    SHOP("/", "/products/#", "/shelves/tea", "/api/products/#", "/api/cart", "/shelves/pots"),
    SEARCH("/?region=north,east&order=height", "/?q=station+#", "/?above=#00&page=2", "/?region=south%2Cwest&page=#"),
    WIKI("/pages/tea#"),
    RULES("/Articles/#?b=2&utm_source=news&a=#", "/"),
    FEED("/atom/garden", "/atom/travel?page=#", "/map/kitchen"),
    QUOTE("/?from=#&to=5&grams=#50", "/?grams=1200&to=#&from=2");

    private final List<String> targets;

    Scripts(String... targets) {
        this.targets = List.of(targets);
    }

    /** The script as the value of a directive that stands six columns in. H2O could not read a file under /root. */
    public static String inline(String name) {
        Path file = Launcher.HOME.resolve("test/resources/bench/" + name + ".rb");
        return "|\n" + Unchecked.get(() -> Files.readString(file)).indent(10);
    }

    public String config() {
        return "hosts:\n  default:\n    paths:\n      /:\n        mruby.handler: " + inline(toString());
    }

    public Browsers browsers() {
        return new Browsers(targets, _ -> List.of());
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
