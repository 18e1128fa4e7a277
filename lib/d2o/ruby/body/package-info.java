/** Bodies and hijacked connections, as a Fiber reads and writes them. */
@NullMarked
package d2o.ruby.body;

import org.jspecify.annotations.NullMarked;
