/** The counters that features add to. */
@NullMarked
package d2o.metrics;

import org.jspecify.annotations.NullMarked;
