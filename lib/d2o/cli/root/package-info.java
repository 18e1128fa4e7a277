/**
 * What stays root once the server has become its user. The server may have been taken over, so nothing it says
 * is trusted: {@link d2o.cli.root.AllowedActions} says what it may ask for, and {@link d2o.cli.root.PathGuard} which paths are safe.
 */
@NullMarked
package d2o.cli.root;

import org.jspecify.annotations.NullMarked;
