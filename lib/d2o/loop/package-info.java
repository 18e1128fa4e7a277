/** Event loops, with their deadlines, deferred work and memory budget. */
@NullMarked
package d2o.loop;

import org.jspecify.annotations.NullMarked;
