/** What the server needs of a tracer. Nothing here loads OpenTelemetry. */
@NullMarked
package d2o.core.trace;

import org.jspecify.annotations.NullMarked;
