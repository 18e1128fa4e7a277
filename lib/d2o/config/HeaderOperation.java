package d2o.config;

import static io.netty.handler.codec.http.HttpHeaderNames.COOKIE;
import static java.util.stream.Collectors.joining;

import d2o.http.Headers;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** What one of the {@link HeaderRules} can do. */
enum HeaderOperation {
    ADD("Adds a header line to %s.", "\"x-frame-options: DENY\""),
    APPEND("Extends the first such header of %s with a comma and the value, or adds it.", "\"vary: origin\""),
    MERGE("Appends to a header of %s, unless the value is listed already.", "\"cache-control: no-transform\""),
    SET("Replaces all lines of this name in %s.", "\"cache-control: no-store\""),
    SETIFEMPTY("Adds a header to %s, unless it has one of that name.", "\"content-language: en\""),
    UNSET("Removes the headers with these names from %s.", "x-powered-by"),
    UNSETUNLESS("Removes from %s every header but those named.", "[content-type, etag]"),
    COOKIE_UNSET("Removes the cookies with these names from the `cookie` header of %s.", "tracker"),
    COOKIE_UNSETUNLESS("Removes from the `cookie` header of %s every cookie but those named.", "[session]");

    record Field(String name, String value) {}

    private final String doc;
    private final String example;

    HeaderOperation(String doc, String example) {
        this.doc = doc;
        this.example = example;
    }

    String directive() {
        return name().toLowerCase(Locale.ROOT).replace('_', '.');
    }

    String doc(String subject) {
        return doc.formatted(subject);
    }

    String example() {
        return example;
    }

    boolean takesValue() {
        return switch (this) {
            case ADD, APPEND, MERGE, SET, SETIFEMPTY -> true;
            case UNSET, UNSETUNLESS, COOKIE_UNSET, COOKIE_UNSETUNLESS -> false;
        };
    }

    /** Whether the names that it is given are those of the headers that it changes. */
    boolean namesItsTargets() {
        return takesValue() || this == UNSET;
    }

    Consumer<Headers> edit(List<Field> fields) {
        List<String> names = fields.stream().map(Field::name).toList();
        return switch (this) {
            case ADD -> each(fields, (headers, field) -> headers.add(field.name(), field.value()));
            case APPEND -> each(fields, (headers, field) -> headers.append(field.name(), field.value()));
            case MERGE -> each(fields, (headers, field) -> headers.merge(field.name(), field.value()));
            case SET -> each(fields, (headers, field) -> headers.set(field.name(), field.value()));
            case SETIFEMPTY ->
                each(fields, (headers, field) -> {
                    if (!headers.contains(field.name())) headers.add(field.name(), field.value());
                });
            case UNSET -> headers -> names.forEach(headers::remove);
            case UNSETUNLESS ->
                headers -> headers.removeIf(name -> names.stream().noneMatch(kept -> Headers.same(name, kept)));
            case COOKIE_UNSET -> headers -> keepCookies(headers, name -> !names.contains(name));
            case COOKIE_UNSETUNLESS -> headers -> keepCookies(headers, names::contains);
        };
    }

    private static Consumer<Headers> each(List<Field> fields, BiConsumer<Headers, Field> edit) {
        return headers -> fields.forEach(field -> edit.accept(headers, field));
    }

    private static void keepCookies(Headers headers, Predicate<String> isKept) {
        String kept = headers.getAll(COOKIE).stream()
                .flatMap(line -> Arrays.stream(line.split(";")))
                .map(String::strip)
                .filter(cookie -> !cookie.isEmpty() && isKept.test(cookie.split("=", 2)[0].strip()))
                .collect(joining("; "));
        headers.remove(COOKIE);
        if (!kept.isEmpty()) headers.add(COOKIE, kept);
    }
}
