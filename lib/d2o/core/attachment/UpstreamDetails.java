package d2o.core.attachment;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Attached to an exchange by the handler that has sent it to a backend, for the logs. */
public record UpstreamDetails(Function<String, @Nullable String> logVariables) {}
