/** Groups of backends: their health, the choice among them, and retries. */
@NullMarked
package d2o.upstream;

import org.jspecify.annotations.NullMarked;
