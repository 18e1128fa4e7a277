package d2o.handler.status;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** The parts of the status JSON that {@code ?show=} chooses among. */
enum StatusSection {
    MAIN,
    REQUESTS,
    EVENTS,
    DURATIONS,
    SSL,
    /** What the page shows. H2O has no such part, so it comes only when asked for. */
    LIVE;

    static Set<StatusSection> chosenBy(String query) {
        List<String> names = Arrays.stream(query.toLowerCase(Locale.ROOT).split("&"))
                .filter(parameter -> parameter.startsWith("show="))
                .flatMap(show -> Arrays.stream(show.substring("show=".length()).split(",|%2c")))
                .map(name -> name.equals("errors") ? "events" : name)
                .toList();
        if (names.isEmpty()) return EnumSet.complementOf(EnumSet.of(LIVE));
        Set<StatusSection> chosen = EnumSet.allOf(StatusSection.class);
        chosen.removeIf(section -> !names.contains(section.name().toLowerCase(Locale.ROOT)));
        return chosen;
    }
}
