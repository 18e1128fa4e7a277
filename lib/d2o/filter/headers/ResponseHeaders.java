package d2o.filter.headers;

import static d2o.config.Level.EXTENSION;
import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.HOST;
import static d2o.config.Level.PATH;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.HeaderRules;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.settings.Setting;
import d2o.http.Headers;
import java.util.Optional;

/** Runs the {@code header.*} rules on every response. */
public record ResponseHeaders(HeaderRules rules) implements Filter.OfHeaders {
    private static final Setting<HeaderRules> RULES = Setting.withDefault(HeaderRules.NONE);

    public static final Feature FEATURE = Feature.of(
                    "Response headers",
                    HeaderRules.directives("header", "the response", RULES, GLOBAL, HOST, PATH, EXTENSION)
                            .toArray(Directive[]::new))
            .withFilter(scope ->
                    scope.get(RULES).isEmpty() ? Optional.empty() : Optional.of(new ResponseHeaders(scope.get(RULES))));

    @Override
    public void editHeaders(int status, Headers headers) {
        rules.apply(headers);
    }

    @Override
    public void filterInformational(Exchange exchange, Headers headers) {
        rules.applyEarly(headers);
    }
}
