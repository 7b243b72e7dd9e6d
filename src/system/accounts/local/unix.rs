use super::{Field, LocalUser};
use crate::system::files::descriptor::Sid;
use crate::system::machine::only_on_windows;

only_on_windows! {
    user(&str) -> Option<LocalUser>;
    user_names() -> Vec<String>;
    group_names() -> Vec<String>;
    members(&str) -> Option<Vec<String>>;
    is_password(&str, &str) -> bool;
    add_user(&str, Option<&str>) -> ();
    set_text(&str, Field, &str) -> ();
    set_password(&str, &str) -> ();
    delete_user(&str, Option<Sid>) -> ();
    set_group(&str, bool) -> ();
    set_membership(&str, &str, bool) -> ();
}
