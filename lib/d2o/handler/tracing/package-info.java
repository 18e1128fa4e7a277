/** Traces requests with OpenTelemetry. */
@NullMarked
package d2o.handler.tracing;

import org.jspecify.annotations.NullMarked;
