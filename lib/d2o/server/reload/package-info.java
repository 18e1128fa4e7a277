/** The configs that are at work, and those that drain after a reload. */
@NullMarked
package d2o.server.reload;

import org.jspecify.annotations.NullMarked;
