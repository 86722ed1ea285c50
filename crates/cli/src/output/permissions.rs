//! The permissions of output files. On systems other than Unix, a file inherits the access control
//! list (ACL) of its directory.

use std::fs::{File, OpenOptions};
use std::io;

/// Who may access an output file.
#[derive(Clone, Copy, PartialEq)]
pub enum FileAccess {
    /// A new file follows the umask, and a replaced file keeps its permissions.
    Default,
    /// Mode 0600, for secret keys and decrypted data.
    OwnerOnly,
}

impl FileAccess {
    /// Returns the options for creating a writable file with this access.
    pub fn to_open_options(self) -> OpenOptions {
        let mut options = OpenOptions::new();
        options.write(true);
        #[cfg(unix)]
        if self == Self::OwnerOnly {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        options
    }
}

/// Copies the group and the permissions of `original` to `replacement`, which has mode 0600, without
/// granting any user more access than `original` and `access` both do.
#[cfg(unix)]
pub fn inherit_permissions(
    original: &File,
    replacement: &File,
    access: FileAccess,
) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let metadata = original.metadata()?;
    // An unprivileged user can only assign a group of which they are a member.
    let has_same_group = replacement.metadata()?.gid() == metadata.gid()
        || fchown(replacement, None, Some(metadata.gid())).is_ok();
    let mode_mask = match access {
        FileAccess::OwnerOnly => 0o600,
        FileAccess::Default if has_same_group && copy_acl(original, replacement).is_ok() => 0o777,
        FileAccess::Default => {
            crate::error::print_to_stderr(
                "warning: cannot preserve the group or ACL of the output file; only its owner will have access",
            );
            0o700
        }
    };
    replacement.set_permissions(PermissionsExt::from_mode(metadata.mode() & mode_mask))?;
    // Only root can preserve another owner. Decrypted data always belongs to the user who decrypted it.
    if access == FileAccess::Default {
        let _ = fchown(replacement, Some(metadata.uid()), None);
    }
    Ok(())
}

#[cfg(not(unix))]
pub fn inherit_permissions(original: &File, replacement: &File, _: FileAccess) -> io::Result<()> {
    replacement.set_permissions(original.metadata()?.permissions())
}

/// Copies the POSIX ACL, or removes one that `replacement` inherited from its directory. With an ACL, the
/// group bits of the mode are the ACL's mask, so copying only the mode could widen access.
#[cfg(target_os = "linux")]
fn copy_acl(original: &File, replacement: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    const ACL_ATTRIBUTE: &str = "system.posix_acl_access";
    const MAX_ATTRIBUTE_BYTES: usize = 1 << 16;
    let mut acl = vec![0; MAX_ATTRIBUTE_BYTES];
    match fgetxattr(original, ACL_ATTRIBUTE, &mut acl[..]) {
        Ok(length) => Ok(fsetxattr(
            replacement,
            ACL_ATTRIBUTE,
            &acl[..length],
            XattrFlags::empty(),
        )?),
        Err(Errno::NODATA | Errno::NOTSUP) => match fremovexattr(replacement, ACL_ATTRIBUTE) {
            Ok(()) | Err(Errno::NODATA | Errno::NOTSUP) => Ok(()),
            Err(error) => Err(error.into()),
        },
        Err(error) => Err(error.into()),
    }
}

#[cfg(all(unix, not(target_os = "linux")))]
fn copy_acl(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}
