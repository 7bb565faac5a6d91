//! Makes the comment and the check match the present state of a pull request.
