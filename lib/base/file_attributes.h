/* Carrying over what a file has besides its bytes. */
#pragma once

/*
 * Give the open file the owner, group, mode, ACL and extended attributes of the file at @old_path, if there
 * is one. Call it after the last write, which would clear a set-user-ID bit. Returns 0 or an errno value.
 *
 * What only root may give away stays ours, and nobody gains access by that.
 */
int file_attributes_copy(const char *old_path, int descriptor);
